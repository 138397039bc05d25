/**
 * One of Node's modules, loaded at its first use. Importing crypto, net, tls, readline, stream or util costs each process
 * up to 4 MB and a few milliseconds, so code on the path of every start reaches them through this.
 */
export const builtin: typeof process.getBuiltinModule = (name: string) => process.getBuiltinModule(name) as never;
