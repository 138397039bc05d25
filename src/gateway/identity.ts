import { createHash, createPrivateKey, createPublicKey, generateKeyPairSync, type KeyObject, sign } from "node:crypto";
import { Failure } from "../base/failure.ts";
import type { SecretStore } from "../state/secrets.ts";
import type { Auth, Challenge, ConnectParams, DeviceProof, Role } from "./protocol.ts";

/** A key pair that a Gateway pairs with, and the tokens that Gateways have issued to it. */
export class Device {
  /** Also the node id. */
  readonly id: string;
  private readonly publicKey: string;

  private constructor(
    private readonly secrets: SecretStore,
    private readonly name: string,
    private readonly key: KeyObject,
  ) {
    const raw = createPublicKey(key).export({ type: "spki", format: "der" }).subarray(-32);
    this.publicKey = raw.toString("base64url");
    this.id = createHash("sha256").update(raw).digest("hex");
  }

  /** Makes the key on first use. Two nodes with one key take each other's calls, so each has its own `name`. */
  static async load(secrets: SecretStore, name: string): Promise<Device> {
    const secretName = `device-key.${name}`;
    const key = parseKey(await secrets.getOrCreate(secretName, generateKey));
    if (key) return new Device(secrets, name, key);
    throw new Failure(
      "invalid_device_key",
      `The stored secret ${secretName} is not an Ed25519 key. Restore it, or delete it and pair again, then restart.`,
    );
  }

  prove({ client, role, scopes = [] }: ConnectParams, auth: Auth, { nonce, ts }: Challenge): DeviceProof {
    const token = auth.token ?? auth.deviceToken ?? auth.bootstrapToken ?? "";
    const metadata = [client.platform, client.deviceFamily ?? ""].map(foldAscii);
    const fields = ["v3", this.id, client.id, client.mode, role, scopes.join(","), ts, token, nonce, ...metadata];
    const signature = sign(null, Buffer.from(fields.join("|")), this.key).toString("base64url");
    return { id: this.id, publicKey: this.publicKey, signature, signedAt: ts, nonce };
  }

  token(url: string, role: Role): Promise<string | undefined> {
    return this.secrets.get(this.tokenName(url, role));
  }

  async saveToken(url: string, role: Role, token: string): Promise<void> {
    if (token !== (await this.token(url, role))) await this.secrets.set(this.tokenName(url, role), token);
  }

  dropToken(url: string, role: Role): Promise<void> {
    return this.secrets.delete(this.tokenName(url, role));
  }

  /** A token goes back only to the scheme, host, port and path that issued it. */
  private tokenName(url: string, role: Role): string {
    const { origin, pathname } = new URL(url);
    const endpoint = createHash("sha256").update(`${origin}${pathname}`).digest("hex").slice(0, 32);
    return `device-token.${this.name}.${role}.${endpoint}`;
  }
}

function generateKey(): string {
  return generateKeyPairSync("ed25519").privateKey.export({ type: "pkcs8", format: "pem" }).toString();
}

function parseKey(pem: string): KeyObject | undefined {
  try {
    const key = createPrivateKey(pem);
    return key.asymmetricKeyType === "ed25519" ? key : undefined;
  } catch {
    return undefined;
  }
}

function foldAscii(text: string): string {
  return text.trim().replace(/[A-Z]/g, (letter) => letter.toLowerCase());
}
