/** An Objective-C or Core Foundation object. A bigint, because a tagged pointer needs all 64 bits. */
export type Id = bigint;
export const NIL: Id = 0n;

export interface CGPoint {
  x: number;
  y: number;
}

export interface CGSize {
  width: number;
  height: number;
}

export interface CGRect extends CGPoint, CGSize {}

/** `value / timescale` seconds. It can only be an argument. */
export interface CMTime {
  value: bigint;
  timescale: number;
}

/** The fields of each struct of doubles that is passed by value, in their order in memory. */
export const STRUCT_FIELDS = {
  point: ["x", "y"],
  size: ["width", "height"],
  rect: ["x", "y", "width", "height"],
} as const;

export type StructType = keyof typeof STRUCT_FIELDS;

interface Results {
  void: undefined;
  bool: boolean;
  i8: number;
  u8: number;
  i16: number;
  u16: number;
  i32: number;
  u32: number;
  i64: number;
  u64: number;
  f32: number;
  f64: number;
  id: Id;
  ptr: bigint;
  sel: bigint;
  cstring: string;
  point: CGPoint;
  size: CGSize;
  rect: CGRect;
  time: CMTime;
}

interface Arguments extends Omit<Results, "i64" | "u64" | "ptr" | "sel"> {
  i64: number | bigint;
  u64: number | bigint;
  /** An address, or memory that the callee reads or fills before it returns. */
  ptr: bigint | NodeJS.TypedArray;
  sel: string;
}

export type PlainType = keyof Results;

/** A completion handler, which is called once. */
export interface BlockType {
  readonly block: readonly PlainType[];
  /** It then runs after its caller has moved on: an object that it gets may be compared with NIL, and no more, without `freeAfterHandlers`. */
  readonly foreignThread?: true;
}

export type NativeType = PlainType | BlockType;
/** The arguments, without a method's receiver and selector, and the result. Variadic functions cannot be declared. */
export type Signature = readonly [args: readonly NativeType[], result: PlainType];

export type ResultsOf<Types> = { -readonly [At in keyof Types]: Results[Types[At] & PlainType] };
export type ResultOf<S extends Signature> = Results[S[1]];
export type ArgumentOf<Type> = Type extends BlockType
  ? (...args: ResultsOf<Type["block"]> & unknown[]) => void
  : Arguments[Type & PlainType];
export type ArgumentsOf<Types> = { -readonly [At in keyof Types]: ArgumentOf<Types[At]> } & unknown[];

/** What a method of ours is called with. A block comes as a function, which works until the method returns. */
export type ReceivedOf<Types> = {
  -readonly [At in keyof Types]: Types[At] extends BlockType
    ? (...args: ArgumentsOf<Types[At]["block"]>) => void
    : Results[Types[At] & PlainType];
};

export function isStruct(type: NativeType): type is StructType {
  return typeof type === "string" && type in STRUCT_FIELDS;
}
