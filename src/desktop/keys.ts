/** "command" is the Command key on a Mac and Super on Linux. */
export const MODIFIERS = ["command", "shift", "control", "option", "function"] as const;

export const NAMED_KEYS = [
  ...["return", "tab", "space", "escape", "backspace", "forward_delete", "caps_lock", "clear", "help"],
  ...["left", "right", "up", "down", "home", "end", "page_up", "page_down"],
  ...["f1", "f2", "f3", "f4", "f5", "f6", "f7", "f8", "f9", "f10", "f11", "f12"],
] as const;

export type Modifier = (typeof MODIFIERS)[number];
export type NamedKey = (typeof NAMED_KEYS)[number];

/** A key by its name, or the key that has this printable ASCII character on it. A letter is in lower case. */
export type Key = Modifier | NamedKey | { character: string };
