import { Failure } from "../base/failure.ts";
import type { SecretStore } from "../state/secrets.ts";
import type { Auth, Challenge, ConnectParams, DeviceProof, Role } from "./protocol.ts";

const ALGORITHM = "Ed25519";

/** A key pair that a Gateway pairs with, and the tokens that Gateways have issued to it. */
export class Device {
  /** Also the node id. */
  readonly id: string;

  private constructor(
    private readonly secrets: SecretStore,
    private readonly name: string,
    private readonly key: CryptoKey,
    /** Raw, in base64url. */
    readonly publicKey: string,
  ) {
    this.id = Bun.SHA256.hash(Buffer.from(publicKey, "base64url"), "hex");
  }

  /** Makes the key on first use. Two nodes with one key take each other's calls, so each has its own `name`. */
  static async load(secrets: SecretStore, name: string): Promise<Device> {
    return Device.withKey(secrets, name, await secrets.getOrCreate(`device-key.${name}`, generateKey));
  }

  /** For a key that need not be in `secrets` yet. */
  static async withKey(secrets: SecretStore, name: string, pem: string): Promise<Device> {
    const key = await parseKey(pem);
    if (key) return new Device(secrets, name, key, (await crypto.subtle.exportKey("jwk", key)).x as string);
    throw new Failure(
      "invalid_device_key",
      `The stored secret device-key.${name} is not an Ed25519 key. Restore it, or delete it and pair again, then restart.`,
    );
  }

  async prove(
    { client, role, scopes = [] }: ConnectParams,
    auth: Auth,
    { nonce, ts }: Challenge,
  ): Promise<DeviceProof> {
    const token = auth.token ?? auth.deviceToken ?? auth.bootstrapToken ?? "";
    const metadata = [client.platform, client.deviceFamily ?? ""].map(foldAscii);
    const fields = ["v3", this.id, client.id, client.mode, role, scopes.join(","), ts, token, nonce, ...metadata];
    const signature = Buffer.from(
      await crypto.subtle.sign(ALGORITHM, this.key, Buffer.from(fields.join("|"))),
    ).toString("base64url");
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

  /** The token of the setup code that was last given for this address. It stays after its one use. */
  setupToken(url: string): Promise<string | undefined> {
    return this.secrets.get(this.tokenName(url, "setup"));
  }

  saveSetupToken(url: string, token: string): Promise<void> {
    return this.secrets.set(this.tokenName(url, "setup"), token);
  }

  /** A token goes back only to the scheme, host, port and path that issued it. */
  private tokenName(url: string, role: Role | "setup"): string {
    const { origin, pathname } = new URL(url);
    const endpoint = Bun.SHA256.hash(`${origin}${pathname}`, "hex").slice(0, 32);
    return `device-token.${this.name}.${role}.${endpoint}`;
  }
}

async function generateKey(): Promise<string> {
  const { privateKey } = (await crypto.subtle.generateKey(ALGORITHM, true, ["sign"])) as CryptoKeyPair;
  const der = Buffer.from(await crypto.subtle.exportKey("pkcs8", privateKey));
  return `-----BEGIN PRIVATE KEY-----\n${der.toBase64()}\n-----END PRIVATE KEY-----\n`;
}

function parseKey(pem: string): Promise<CryptoKey | undefined> {
  const der = Buffer.from(pem.replace(/-----.*?-----|\s/g, ""), "base64");
  return crypto.subtle.importKey("pkcs8", der, ALGORITHM, true, ["sign"]).catch(() => undefined);
}

function foldAscii(text: string): string {
  return text.trim().replace(/[A-Z]/g, (letter) => letter.toLowerCase());
}
