/** What the main thread tells the service unasked. */
export interface MainEvents {
  answered: { dialog: string; button: number };
  loaded: { page: string; problem?: string };
  menu: { action?: string };
}

export type Emit = <Name extends keyof MainEvents>(name: Name, event: MainEvents[Name]) => void;
