// What a platform lends the agent. A back end only translates: defaults, clamps, queues and permission checks live
// above it. Methods are async and take and return plain data, since on macOS some cross a thread or a process.
import type { Environment, Profile } from "../state/profile.ts";
import type { Settings } from "../state/settings.ts";
import type { Key, Modifier } from "./keys.ts";

/** In global points, with the origin at the main display's top left. */
export interface Point {
  x: number;
  y: number;
}

export interface Size {
  width: number;
  height: number;
}

export interface Rect extends Point, Size {}

export const PERMISSIONS = [
  "screenRecording",
  "camera",
  "microphone",
  "speechRecognition",
  "appleScript",
  "accessibility",
  "notifications",
] as const;

export type Permission = (typeof PERMISSIONS)[number];
/** A state that the system cannot report is left out. */
export type PermissionMap = Partial<Record<Permission, boolean>>;

export interface Permissions {
  /** Never raises a prompt. */
  check(): Promise<PermissionMap>;
  /** May raise the system's prompt. Resolves with whether the permission is now granted. */
  request(permission: Permission, signal: AbortSignal): Promise<boolean>;
  /** Calls back when `check` may give a new answer. Returns the function that stops it. */
  watch(changed: () => void): () => void;
}

/** All of its text is already escaped for display, and is shown whole and as plain text. */
export interface Dialog {
  title: string;
  heading: string;
  body: string;
  /** Escape and closing the window choose the last one. */
  buttons: string[];
  /** The owner did not ask for it and may be typing elsewhere, so it gets the keyboard only when they go to it. */
  unexpected?: boolean;
  /** When the caller will withdraw it. */
  closesAtMs?: number;
}

/** For this long a new prompt takes no click, since that was meant for what was there before. */
export const CLICK_GUARD_MS = 600;

/** Its words are our own, since they may go into a program's arguments. */
export interface TextDialog extends Pick<Dialog, "title" | "heading" | "body" | "closesAtMs"> {
  buttons: [send: string, back: string];
}

export interface Dialogs {
  /** The window shows the time until `closesAtMs`, and keeps it current. */
  readonly countsDown?: boolean;
  /** Resolves with the chosen button's index. Rejects if it failed to show or died unanswered. Settles only once the window is gone. */
  ask(dialog: Dialog, signal: AbortSignal): Promise<number>;
  /** Follows an answer. Resolves with the line that was typed, or with undefined for the last button. */
  askText(dialog: TextDialog, signal: AbortSignal): Promise<string | undefined>;
}

export interface Notice {
  title: string;
  body: string;
  sound?: string;
  priority: "passive" | "active" | "timeSensitive";
}

export interface Notifications {
  /** `notify` asks for the permission if the owner has not decided, and fails without it. */
  readonly asksPermission?: boolean;
  notify(notice: Notice, signal: AbortSignal): Promise<void>;
  /** A toast of our own, which needs no permission. */
  overlay?(notice: Notice): Promise<void>;
}

export interface Display {
  id: number;
  name?: string;
  bounds: Rect;
  /** Pixels for each point. */
  scale: number;
}

export type LockState = "locked" | "unlocked" | "unknown";

interface Video {
  durationMs: number;
  includeAudio: boolean;
  /** An MP4 file to make, in a private directory that the caller removes. */
  path: string;
}

export type Recording = Video & { display: Display; fps: number };

export interface Screen {
  /** Sorted by id. */
  displays(): Promise<Display[]>;
  /** An area or one window at its native resolution, in any format that `Bun.Image` decodes. */
  capture(target: { area: Rect } | { windowId: number }, signal: AbortSignal): Promise<Uint8Array>;
  record?(recording: Recording, signal: AbortSignal): Promise<{ hasAudio: boolean }>;
  /** Wakes the displays, and starts their idle time afresh, as a touch of the mouse would. */
  keepAwake(): Promise<void>;
  lockState(): Promise<LockState>;
  /** Returns the function that stops it. */
  watchLock(changed: (state: LockState) => void): () => void;
}

export type Button = "left" | "right" | "middle";

/** One step. `modifiers` are those that count as held during it. */
export type InputEvent =
  /** `held` makes it a drag. */
  | { kind: "move"; to: Point; held?: Button; modifiers: Modifier[] }
  /** `clicks` is 2 for the second press of a double click. */
  | { kind: "button"; button: Button; down: boolean; at: Point; clicks: number; modifiers: Modifier[] }
  /** In wheel ticks; up and left are positive. */
  | { kind: "scroll"; vertical: number; horizontal: number; modifiers: Modifier[] }
  | { kind: "key"; key: Key; down: boolean; modifiers: Modifier[] }
  /** One grapheme, pressed and released, whatever the keyboard's layout. */
  | { kind: "text"; grapheme: string };

export interface Input {
  cursor(): Promise<Point>;
  /** A modifier is pressed and released by "key" events of its own, before and after the events that name it. */
  post(event: InputEvent): Promise<void>;
}

export interface RunningApp {
  pid: number;
  name: string;
  bundleId?: string;
  path?: string;
  active: boolean;
  hidden: boolean;
}

export interface AppWindow {
  id: number;
  pid: number;
  appName: string;
  title: string;
  bounds: Rect;
  onScreen: boolean;
  minimized: boolean;
  focused: boolean;
}

export interface Apps {
  list(): Promise<RunningApp[]>;
  /** Ordinary windows, the frontmost first. */
  windows(): Promise<AppWindow[]>;
  /** An installed application by its name or id, never a path or a command line. Throws "app_not_found". It outlives us. */
  launch(name: string, signal: AbortSignal): Promise<void>;
  activate(pid: number): Promise<void>;
  quit(pid: number, force: boolean): Promise<void>;
  raise(window: AppWindow): Promise<void>;
}

export type ElementRole =
  | "button"
  | "textField"
  | "link"
  | "image"
  | "group"
  | "slider"
  | "checkbox"
  | "menu"
  | "other"
  | "staticText"
  | "radioButton"
  | "menuItem"
  | "window"
  | "dialog";

/** Means something only to the back end that gave it, which never gives the same one twice. */
export type ElementHandle = number;

export interface UiElement {
  handle: ElementHandle;
  role: ElementRole;
  /** Such as "AXButton" or "push button". */
  nativeRole: string;
  label?: string;
  /** A back end does not read it from a `secure` element. */
  value?: string;
  /** Empty if the element has no place on the screen. */
  bounds: Rect;
  enabled: boolean;
  /** Selected or checked. Left out if the element can be neither. */
  selected?: boolean;
  focused: boolean;
  /** A password field. */
  secure: boolean;
}

/**
 * Other apps' accessibility trees. `root` and `children` give new handles, which are held until `release`; a call that
 * rejects holds none. Calls throw "element_stale" for a handle that was released or whose element has gone,
 * "app_unresponsive" if the app does not answer in time, and "element_unsupported" for an action that it refuses.
 */
export interface Elements {
  /** Throws "accessibility_unavailable" if the window has no tree. */
  root(window: AppWindow, signal: AbortSignal): Promise<UiElement>;
  /** Those among the first `limit` that are not hidden, in order. `more` says that the limit left some unread. */
  children(
    parent: ElementHandle,
    limit: number,
    signal: AbortSignal,
  ): Promise<{ children: UiElement[]; more: boolean }>;
  /** The element as it is now, under the same handle. */
  read(element: ElementHandle, signal: AbortSignal): Promise<UiElement>;
  /** Replaces a field's text, or sets a slider's number. */
  setValue(element: ElementHandle, value: string, signal: AbortSignal): Promise<void>;
  /** Its default action, without the pointer. */
  press(element: ElementHandle, signal: AbortSignal): Promise<void>;
  focus(element: ElementHandle, signal: AbortSignal): Promise<void>;
  /** Never rejects, and ignores a handle that is not held. */
  release(elements: ElementHandle[]): Promise<void>;
}

export interface Camera {
  id: string;
  name: string;
  position: "front" | "back" | "unspecified";
  deviceType: string;
}

export type Clip = Video & { camera: Camera };

export type PtzAxis = "pan" | "tilt" | "zoom";
/** In the device's own units: arcseconds for pan and tilt. */
export type PtzValues = Partial<Record<PtzAxis, number>>;

export interface PtzRange {
  current: number;
  min: number;
  max: number;
  step: number;
  default?: number;
}

export interface Ptz {
  /** The writable axes, read through a fresh handle: the one that wrote may only echo its target. */
  read(camera: Camera, signal: AbortSignal): Promise<Partial<Record<PtzAxis, PtzRange>>>;
  /** One control a call: pan and tilt together, or zoom. */
  write(camera: Camera, values: PtzValues, signal: AbortSignal): Promise<void>;
}

export interface Cameras {
  /** The default camera first. */
  list(signal: AbortSignal): Promise<Camera[]>;
  /** A picture taken after `delayMs` of warming up, in any format that `Bun.Image` decodes. */
  snap(camera: Camera, delayMs: number, signal: AbortSignal): Promise<Uint8Array>;
  clip(clip: Clip, signal: AbortSignal): Promise<{ hasAudio: boolean }>;
  ptz?: Ptz;
}

export interface CanvasView {
  /** An http(s) URL, which may hold a capability, or a file: URL. Absent keeps the page. */
  url?: string;
  /** For a file: URL, the one directory that the page may read. */
  root?: string;
  /** The certificate to accept for an https: URL, besides what the system trusts. */
  tlsFingerprint?: string;
  /** That certificate itself, as PEM. */
  tlsCertificate?: string;
  placement?: Partial<Rect>;
}

export interface Canvas {
  /** Throws "page_lost" if there is no `url` and the user has closed the window with the page to keep. */
  show(view: CanvasView, signal: AbortSignal): Promise<void>;
  /** The page stays loaded. */
  hide(): Promise<void>;
}

/** Without an action or items of its own, an item is only text. */
export type MenuItem = "separator" | { title: string; action?: string; checked?: boolean; items?: MenuItem[] };

export interface Menu {
  icon: "ready" | "waiting" | "attention" | "paused";
  /** The icon in words. */
  summary: string;
  items: MenuItem[];
}

export interface MenuBar {
  show(menu: Menu): Promise<void>;
  /** Calls back with the chosen action, and with none when the menu opens. Returns the function that stops it. */
  watch(used: (action: string | undefined) => void): () => void;
}

/** A sign above all windows, which takes neither the focus nor a click. */
export interface Indicator {
  show(text: string): Promise<void>;
  hide(): Promise<void>;
}

/** Each is this letter with Control, Alt and Shift. */
export const HOTKEYS = { pause: "p", answer: "a" } as const;
export type Hotkey = keyof typeof HOTKEYS;

/** Keys that work whichever program has the keyboard, and whatever else is held down. */
export interface Hotkeys {
  /** As this platform writes it. */
  nameOf(key: Hotkey): string;
  /** Returns the function that stops it. */
  watch(key: Hotkey, pressed: () => void): () => void;
}

/** A part that is absent cannot work here, and its commands are not advertised. */
export interface Desktop {
  permissions: Permissions;
  dialogs?: Dialogs;
  notifications?: Notifications;
  screen?: Screen;
  input?: Input;
  apps?: Apps;
  elements?: Elements;
  cameras?: Cameras;
  canvas?: Canvas;
  menuBar?: MenuBar;
  /** Where a tray may come later or never: calls back once, when `menuBar` has been set. */
  onMenuBar?(appeared: (bar: MenuBar) => void): void;
  indicator?: Indicator;
  hotkeys?: Hotkeys;
  /** Has the system recognise the owner, in a way that no click can. `reason` completes "OpenClaw is trying to". */
  authenticate?: (reason: string, signal: AbortSignal) => Promise<boolean>;
  close(): Promise<void>;
}

/** What a back end is opened with. */
export interface DesktopContext {
  profile: Profile;
  /** The whole environment for the programs that it runs: the session's, with our search path and no secret. */
  env: Environment;
  settings(): Settings;
}
