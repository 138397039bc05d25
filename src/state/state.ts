import { basename } from "node:path";
import { type ExecConfig, execConfigSchema } from "../policy/exec-config.ts";
import type { RuleSet } from "../policy/rules/rule-set.ts";
import { ApprovalsStore } from "./approvals/store.ts";
import { Audit } from "./audit/audit.ts";
import { PolicyChanges } from "./audit/changes.ts";
import type { Source } from "./audit/record.ts";
import { configReader } from "./config/reader.ts";
import { VariableFiles } from "./config/variables.ts";
import { sweepProfile } from "./files/drafts.ts";
import { lookOutFor, readWhenWhole } from "./files/policy-file.ts";
import { readText } from "./files/text.ts";
import { neverBlock } from "./files/waiting.ts";
import { Folders } from "./folders.ts";
import { TimedGrants } from "./grants/timed.ts";
import { HostDatabase } from "./host-database.ts";
import type { Environment, Profile } from "./profile.ts";
import { rulesPath, rulesReader } from "./rules.ts";
import { SettingsFile } from "./settings.ts";

/** What a profile has stored that bears on running commands. Nothing is opened before its first use. */
export class State {
  readonly approvals: ApprovalsStore;
  readonly audit: Audit;
  readonly changes: PolicyChanges;
  readonly database: HostDatabase;
  readonly folders: Folders;
  readonly settings: SettingsFile;
  readonly timedGrants: TimedGrants;
  readonly variables: VariableFiles;
  readonly execConfig: () => ExecConfig;
  /** Throws while the file is broken. */
  readonly rules: () => RuleSet;

  constructor(
    readonly profile: Profile,
    readonly env: Environment,
  ) {
    this.database = new HostDatabase(profile);
    this.audit = new Audit(this.database);
    this.changes = new PolicyChanges(profile, this.database);
    this.approvals = new ApprovalsStore(profile, env, this.changes);
    this.folders = new Folders(profile, this.changes);
    this.settings = new SettingsFile(profile);
    this.timedGrants = new TimedGrants(this.database);
    this.variables = new VariableFiles(profile, env);
    this.execConfig = configReader(profile, env, execConfigSchema, (path) =>
      basename(path) === ".env" ? readWhenWhole(profile, path) : readText(path),
    );
    this.rules = rulesReader(profile);
  }

  /** For a process that is about to serve requests: it records changes of policy, and no wait holds its thread. */
  serve(origin: Source["origin"]): Disposable {
    const { profile, settings } = this;
    sweepProfile(profile);
    try {
      // Starting needs them, and this is the last chance to wait for a save.
      settings.current();
    } catch {
      // Whoever uses them reports it.
    }
    const serving = new DisposableStack();
    serving.use(this.changes.follow(origin));
    serving.use(neverBlock());
    serving.use(lookOutFor(profile, [profile.configPath, rulesPath(profile)]));
    // Most users of the settings cannot wait for a save, so the last version that they get must be the newest.
    serving.use(lookOutFor(profile, [settings.path], () => settings.refresh()));
    return serving;
  }

  [Symbol.dispose](): void {
    this.variables.close();
    this.approvals.close();
    this.audit.flush();
    this.database.close();
  }
}
