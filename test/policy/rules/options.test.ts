import { expect, test } from "bun:test";
import { ruled, setRules } from "./support.ts";

const { state, decision } = ruled([]);

/** A rule, then the command lines that it denies, asks about and leaves alone, separated by " ## " or a line break. */
// biome-ignore format: a table
const CASES: [rule: string, deny: string, ask: string, allow: string][] = [
  ["git push --force", `git push origin main --force ## git push -f ## git -C d push -uf origin x ## git push origin +main
    git push --forc ## git push --mirror ## sudo git push o m -f ## git push -o a -f ## git push $X -f ## git push o -- +main`,
    'git push origin "$B" ## git push --f$X', `git push origin main ## git push --force-with-lease ## git push -o --force ## git fetch -f
    git push -of ## git push -- --force ## git push origin "topic/$B" ## git push -o "$X" ## git push --follow-tags ## git push --repo="$R"`],
  ["git push --force*", "git push -f ## git push o --force-with-lease=a", "", "git push -u o m"],
  ["git push -d", "git push o :topic ## git push o --delete topic", "", "git push o a:b"],
  ["rm -rf", `rm -fr x ## rm -r -f x ## rm -Rf x ## rm x -rf ## rm -rfv x ## rm --recursive --force x ## rm --rec x --f ## rm -vR x -f
    rm -rf$X ## xargs rm -fr`, "rm -r $X ## rm -f * ## rm -r$X a", "rm -f x ## rm -r x ## rm -- -rf ## rm -f -- $X ## rm -f *.o ## rm -f ./-r"],
  ["rm --recursive --force /", "rm -fR / ## rm / -r -f", "", "rm -rf /tmp/x ## rm -r /"],
  ["rm -*r*", "rm -fr x ## rm x -r ## rm -R x ## rm --recursive x", "", "rm -f x ## rm -- -r"],
  ["git commit --no-verify", "git commit -anm x ## git commit -m x -n", "", "git commit -m --no-verify ## git commit -mn ## git commit --mess -n"],
  ["git branch -D", "git branch -D x ## git branch -df x ## git branch --delete x --force", "", "git branch -d x ## git branch -f x"],
  ["git clean -fdx", "git clean -xdf ## git clean -d -x --force", "", "git clean -fd ## git clean -fd -ex"],
  ["git reset --hard", "git reset HEAD~1 --hard ## git reset --har", "", "git reset --soft ## git reset -- --hard"],
  ["git checkout -- .", "git checkout -- . ## git checkout -q -- .", "", "git checkout main"],
  ["chmod -R 777", "chmod 777 -R x ## chmod --recursive -v 777 x", "", "chmod -R 755 x ## chmod 777 x ## chmod -r 777"],
  ["curl -X DELETE", "curl u -XDELETE ## curl --request DELETE u ## curl -sX DELETE u", 'curl -X "$M" u', "curl -X GET DELETE ## curl -d -X u"],
  ["kill -9", "kill -KILL 1", "", "kill -19 1"],
  ["pkill -9", "pkill -f a -KILL", "", "pkill -19 a"],
  ["tar -x", "tar xzf a ## tar -f a --extract", "", "tar czf x ## tar -cf x a"],
  ["rsync --delete", "rsync -a a b --delete-after ## rsync --del a b", "", "rsync -a --exclude --delete a b"],
  ["docker run --privileged", "docker run -it --privileged=true i ## docker -H h run -e A --privileged i", "", "docker run --privileged=false i"],
  ["docker system prune -a", "docker system prune --force --all ## docker system prune -fa", "", "docker system prune -f"],
  ["kubectl delete -n prod", "kubectl delete pod x --namespace=prod ## kubectl delete -nprod pod", "", "kubectl delete -n dev prod"],
  ["kubectl -n prod delete", "kubectl -n prod delete x ## kubectl delete x --namespace prod", "", "kubectl -n prod get x"],
  ["kubectl delete --all-namespaces", "kubectl delete pod -A", "", "kubectl delete pod --all"],
  ["npm install -g", "npm install x --global ## npm -g install x", "", "npm install x ## npm install -D x"],
  ["npm install --global", "npm i -g x ## npm -g add x", "", "npm i x ## npm info -g x ## npm run i -g"],
  ["npm rm", "npm uninstall x ## npm un x", "npm $X x", "npm run rm ## pnpm rm x"],
  ["docker rm -f", "docker container rm --force c ## docker -H h container remove -vf c", "", "docker container rm c ## docker image rm -f i"],
  ["docker image rm", "docker rmi i ## docker image remove i", "", "docker rm c ## docker image ls"],
  ["helm uninstall prod*", "helm del prod-a ## helm -n=a delete prod", "", "helm delete dev"],
  ["git pu*", "git push ## git -C d pull ## git -c a=b -c c=d -c e=f -c g=h -c i=j -C d --no-pager push", "", "git status ## git log pu"],
  ["find -delete", "find . -name x -delete", "", "find . -depth -ls -type d -execdir ls \\; ## find . -name -delete"],
  ["terraform apply -auto-approve", "terraform apply x --auto-approve ## terraform -chdir=d apply -auto-approve=true", "", "terraform apply -var a=b -out p"],
  ["python3 -c", "python3 -c x ## python3 -uc x", "", "python3 tool.py -c x"],
  ["sudo -i", "sudo -u me -i", "", "sudo sed -i s/a/b/ f"],
  ["tool -xy", "tool a -yx ## tool -y a -vx", "", "tool -x ## tool -x -dry-run"],
  ["tool -force", "tool a -force", "", "tool -f -o -r -c -e"],
  ["tool --env prod", "tool go --env prod ## tool go --env=prod", "", "tool go --env dev"],
  ["tool --env=prod go", "tool --env prod go ## tool go --env=prod", "", "tool go --env=dev"],
  ["tool --wipe-all", "tool a --wipe-all=1", "tool --wipe-a", "tool --wipe ## tool --wipe-all-not"],
  ["terraform destroy", `mise exec -- terraform destroy ## mise x terraform@1 node@2 -- terraform destroy ## mise x -c 'terraform destroy'
    mise -C d exec -- terraform destroy ## asdf exec terraform destroy ## nvm exec 20 terraform destroy ## nvm exec --lts terraform destroy
    fnm exec --using=20 terraform destroy ## volta run --node 20 terraform destroy ## pyenv exec terraform destroy ## rvm 3.2 do terraform destroy
    rustup run stable terraform destroy ## nix develop .#ci -c terraform destroy ## nix shell n#a n#b --command terraform destroy
    nix run nixpkgs#terraform -- destroy ## nix-shell -p a b --run 'terraform destroy' ## devbox run -- terraform destroy
    pixi run -e ci terraform destroy ## pixi run 'ls && terraform destroy' ## mamba run -n e terraform destroy ## hatch run ci:terraform destroy
    direnv exec . terraform destroy ## dotenv -e .env -- terraform destroy ## dotenv run terraform destroy ## dotenv -c ci -- terraform destroy
    dotenvx run -f .env -- terraform destroy ## env-cmd -f .env terraform destroy ## npx cross-env A=1 terraform destroy
    op run --env-file=e -- terraform destroy ## doppler run -p a --new b -- terraform destroy ## doppler run --command 'terraform destroy'
    aws-vault exec prod -- terraform destroy ## aws-vault exec -n prod terraform destroy ## infisical run --env=dev -- terraform destroy
    sops exec-env s.json 'terraform destroy' ## chamber exec a b -- terraform destroy ## envchain aws terraform destroy
    bws run -- 'terraform destroy' ## corepack terraform@1 destroy ## uv run --with x terraform destroy ## hcp vs run -- terraform destroy
    envconsul -secret a -- terraform destroy ## op run -- mise exec -- sh -c 'terraform destroy' ## pkgx +a terraform destroy`,
    "mise exec -- $X ## op run --new a terraform destroy", `mise exec -- terraform plan ## mise install terraform destroy ## op item get terraform destroy
    op run --no-masking -- echo terraform destroy ## nix build ## nix develop ## corepack enable ## pixi run python -c 'print(1)'
    uv run git checkout -- "$F" ## nvm use 20`],
];

test.each(CASES)("deny %s", (rule, deny, ask, allow) => {
  setRules(state.profile, [{ decision: "deny", argv: rule.split(" ") }]);
  const wrong = Object.entries({ deny, ask, allow }).flatMap(([expected, lines]) =>
    [...lines.split(/ ## |\n\s*/).filter(Boolean), ...(expected === "deny" && !rule.includes("*") ? [rule] : [])]
      .filter((line) => decision(line) !== expected)
      .map((line) => `${decision(line)}, not ${expected}: ${line}`),
  );
  expect(wrong).toEqual([]);
});

test("an option that a rule names without its value may have any", () => {
  setRules(state.profile, [{ decision: "deny", argv: ["curl", "-d", "-k"] }]);
  expect(["curl -k u --data a", "curl -d a u"].map((line) => decision(line))).toEqual(["deny", "allow"]);
});
