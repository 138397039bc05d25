/** Something in a command, besides its programs, that no allowlist entry can cover. */
export interface Hazard {
  readonly kind: keyof typeof WORDS;
  readonly subject: string;
}

const MAX_SUBJECT = 120;

const WORDS = {
  writes: (path: string) => `writes ${path}`,
  opens: (path: string) => `opens ${path}, which may be no plain file`,
  reads: (path: string) => `reads ${path}, and no listed program reads files`,
  sets: (name: string) => `sets ${name}`,
  background: (text: string) => `runs ${text} in the background`,
  launcher: (name: string) => `${name} decides by itself what runs, or with which rights`,
  impostor: (name: string) => `${name} is not the system's own`,
  disguised: (link: string) => `${link} is another program than its name says`,
  computed: (text: string) => `${text} is known only at run time`,
  evaluates: (name: string) => `uses ${name}, which can run or redefine anything`,
  unreadable: (what: string) => `has ${what}, which we do not read`,
};

export function describeHazard({ kind, subject }: Hazard): string {
  return WORDS[kind](subject.length > MAX_SUBJECT ? `${subject.slice(0, MAX_SUBJECT).toWellFormed()}…` : subject);
}

/** Whether it leaves open which programs will run. */
export function hidesPrograms({ kind }: Hazard): boolean {
  return kind === "computed" || kind === "evaluates" || kind === "unreadable";
}
