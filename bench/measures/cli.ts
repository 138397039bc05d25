import { join } from "node:path";
import { binaryPath, Product } from "../../test/support/harness/product.ts";
import { scratchDir } from "../../test/support/scratch.ts";
import { type Comparison, type Measure, sideBySide } from "../measure.ts";

async function emptyProgram(): Promise<string> {
  const dir = scratchDir();
  const [source, outfile] = [join(dir, "empty.ts"), join(dir, "empty")];
  await Bun.write(source, "");
  await Bun.build({ entrypoints: [source], compile: { outfile } });
  return outfile;
}

const cli: Measure = async () => {
  await using product = new Product(scratchDir());
  await product.startApp();
  const empty = await emptyProgram();
  const running = (argv: string[]) => (): void => {
    const { success, stderr } = Bun.spawnSync(argv, { env: product.env });
    if (!success) throw new Error(`${argv.join(" ")} failed: ${stderr}`);
  };
  const compare = async (args: string[], atMost: number): Promise<Comparison> => ({
    title: `\`openclaw-mac ${args.join(" ")}\``,
    atMost,
    ...(await sideBySide(running([binaryPath("openclaw-mac"), ...args]), "empty program", running([empty]))),
  });
  return [await compare(["status", "--json"], 5), await compare(["--version"], 2)];
};

export default cli;
