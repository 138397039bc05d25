// The menu as a StatusNotifierItem, with its rows in com.canonical.dbusmenu.
import { type InterfaceDescriptor, type Message, type MessageBus, Variant } from "dbus-native";
import { refuseDescendant } from "../../../process/ancestry.ts";
import type { Menu, MenuBar, MenuItem } from "../../desktop.ts";
import { pixmapOf } from "./icon.ts";

const ITEM_PATH = "/StatusNotifierItem";
const MENU_PATH = "/MenuBar";
const LAYOUT = "(ia{sv}av)";
const ROOT = 0;
const NO_RESULT = null;

const method = (takes: string, gives = ""): [string, string, string[], string[]] => [takes, gives, [], []];
const readOnly = (types: Record<string, string>): InterfaceDescriptor["properties"] =>
  Object.fromEntries(Object.entries(types).map(([name, type]) => [name, { type, access: "read" }]));

const ITEM: InterfaceDescriptor = {
  name: "org.kde.StatusNotifierItem",
  signals: { NewIcon: [""], NewTitle: [""], NewToolTip: [""] },
  properties: readOnly({
    ...{ Category: "s", Id: "s", Title: "s", Status: "s", ItemIsMenu: "b", Menu: "o" },
    ...{ IconName: "s", IconPixmap: "a(iiay)", ToolTip: "(sa(iiay)ss)" },
  }),
};
const MENU: InterfaceDescriptor = {
  name: "com.canonical.dbusmenu",
  methods: {
    GetLayout: method("iias", `u${LAYOUT}`),
    GetGroupProperties: method("aias", "a(ia{sv})"),
    Event: method("isvu"),
    EventGroup: method("a(isvu)", "ai"),
    AboutToShow: method("i", "b"),
  },
  signals: { LayoutUpdated: ["ui", "revision", "parent"] },
  properties: readOnly({ Version: "u", Status: "s", TextDirection: "s" }),
};

interface Row {
  properties: Record<string, Variant>;
  children: number[];
  action?: string;
}

export class TrayItem implements MenuBar {
  readonly #filled = Promise.withResolvers<void>();
  /** Resolves once there is a menu to read. */
  readonly filled = this.#filled.promise;
  readonly #listeners = new Set<(action: string | undefined) => void>();
  readonly #item = {
    Category: "ApplicationStatus",
    Id: "openclaw",
    Status: "Active",
    ItemIsMenu: true,
    Menu: MENU_PATH,
    IconName: "",
  };
  /** A row keeps its id while it looks and acts the same, and no other gets it, so a late click cannot hit another. */
  #ids = new Map<string, number>();
  #rows = new Map<number, Row>();
  #lastId = ROOT;
  #revision = 0;

  constructor(private readonly bus: MessageBus) {
    const menu = {
      ...{ Version: 3, Status: "normal", TextDirection: "ltr" },
      GetLayout: (parent: number, depth: number) => [this.#revision, this.#layout(parent, depth)],
      GetGroupProperties: (ids: number[]) =>
        [...this.#rows].filter(([id]) => ids.length === 0 || ids.includes(id)).map(([id, row]) => [id, row.properties]),
      Event: (id: number, event: string, _data: unknown, _time: number, call: Message) =>
        this.#take(id, event, call).then(() => NO_RESULT),
      EventGroup: async (events: [number, string][], call: Message) => {
        for (const [id, event] of events) await this.#take(id, event, call);
        return [];
      },
      AboutToShow: () => {
        this.#tell(undefined);
        return false;
      },
    };
    bus.exportInterface(this.#item, ITEM_PATH, ITEM);
    bus.exportInterface(menu, MENU_PATH, MENU);
  }

  async show({ icon, summary, items }: Menu): Promise<void> {
    Object.assign(this.#item, { Title: summary, IconPixmap: [pixmapOf(icon)], ToolTip: ["", [], summary, ""] });
    const known = this.#ids;
    [this.#ids, this.#rows] = [new Map(), new Map()];
    this.#rows.set(ROOT, { properties: propertiesOf({ title: "", items }), children: this.#add(items, known) });
    this.#filled.resolve();
    if (this.bus.connection.stream.destroyed) return;
    for (const signal of Object.keys(ITEM.signals ?? {})) this.bus.sendSignal(ITEM_PATH, ITEM.name, signal);
    this.bus.sendSignal(MENU_PATH, MENU.name, "LayoutUpdated", "ui", [++this.#revision, ROOT]);
  }

  watch(used: (action: string | undefined) => void): () => void {
    this.#listeners.add(used);
    return () => this.#listeners.delete(used);
  }

  #add(items: MenuItem[], known: Map<string, number>): number[] {
    return items.map((item) => {
      let key = JSON.stringify(item);
      while (this.#ids.has(key)) key += "+";
      const id = known.get(key) ?? ++this.#lastId;
      this.#ids.set(key, id);
      const { action, items: inner = [] } = item === "separator" ? { action: undefined } : item;
      this.#rows.set(id, { properties: propertiesOf(item), children: this.#add(inner, known), action });
      return id;
    });
  }

  /** A negative depth has no limit. */
  #layout(id: number, depth: number): unknown[] {
    const { properties = {}, children = [] } = this.#rows.get(id) ?? {};
    const shown = depth === 0 ? [] : children;
    return [id, properties, shown.map((child) => new Variant(LAYOUT, this.#layout(child, depth - 1)))];
  }

  async #take(id: number, event: string, { sender = "" }: Message): Promise<void> {
    const action = event === "clicked" && this.#rows.get(id)?.action;
    if (!action) return;
    // Any program on the bus can send a click, an agent's command too.
    await refuseDescendant(await this.bus.getConnectionUnixProcessId(sender), "use the menu");
    this.#tell(action);
  }

  #tell(action: string | undefined): void {
    for (const listener of this.#listeners) listener(action);
  }
}

function propertiesOf(item: MenuItem): Row["properties"] {
  if (item === "separator") return { type: new Variant("s", "separator") };
  const { title, action, checked, items } = item;
  return {
    // A single underscore would make a keyboard shortcut.
    label: new Variant("s", title.replaceAll("_", "__")),
    enabled: new Variant("b", Boolean(action ?? items)),
    ...(items && { "children-display": new Variant("s", "submenu") }),
    ...(checked !== undefined && {
      "toggle-type": new Variant("s", "checkmark"),
      "toggle-state": new Variant("i", Number(checked)),
    }),
  };
}
