import { expect, test } from "bun:test";
import { callApp } from "../../../src/api/operation-client.ts";
import { settleSetupCode } from "../../../src/gateway/dial/invitation.ts";
import { GatewayResolver } from "../../../src/gateway/resolver.ts";
import { decodeSetupCode } from "../../../src/gateway/setup-code.ts";
import { resolveProfile } from "../../../src/state/profile.ts";
import { nodeStatus } from "../../support/app-node.ts";
import { sharedGateway } from "../../support/gateway.ts";
import { freePort } from "../../support/harness/upstream/environment.ts";
import { newProduct } from "../../support/product.ts";
import { scratchDir } from "../../support/scratch.ts";
import { waitFor } from "../../support/wait.ts";
import { standIn } from "../support.ts";

const resolver = GatewayResolver.read(resolveProfile(undefined, { HOME: scratchDir() }), {});
const encode = (code) => Buffer.from(JSON.stringify(code)).toString("base64url");
const settle = async (text, known = undefined) =>
  decodeSetupCode(await settleSetupCode(text, resolver, new AbortController().signal, known));
const JOIN_PATH = `/j/${"a".repeat(22)}`;

test("of a code's addresses the first with a Gateway is taken, without the main one's pin, and none sees the token", async () => {
  using first = standIn();
  using second = standIn();
  using web = standIn({ onUpgrade: () => new Response("a web page") });
  const [url, bootstrapToken, tlsFingerprint] = [`wss://127.0.0.1:${freePort()}`, "once", "a".repeat(64)];
  const code = encode({ url, urls: [url, web.url, first.url, second.url], bootstrapToken, tlsFingerprint });
  expect(await settle(code)).toEqual({ url: first.url, bootstrapToken });
  expect((await settle(code, second.url)).url).toBe(second.url);
  expect([first.frames, second.frames]).toEqual([[], []]);
  const unanswered = encode({ url, urls: [url, web.url], bootstrapToken, tlsFingerprint });
  expect(await settle(unanswered)).toEqual({ url, bootstrapToken, tlsFingerprint });
});

test("a join URL is checked before it is used, follows no redirect, and is not quoted", async () => {
  using target = standIn();
  const Location = target.url.replace("ws", "http") + JOIN_PATH;
  using guarded = standIn({ onUpgrade: () => new Response(null, { status: 302, headers: { Location } }) });
  const base = guarded.url.replace("ws", "http");
  for (const faulty of [`${base}/j/short`, `${base}${JOIN_PATH}?x`, `${base.replace("//", "//me@")}${JOIN_PATH}`])
    await expect(settle(faulty)).rejects.toThrow("A join URL looks like");
  expect(guarded.upgrades).toEqual([]);
  const { message } = await settle(base + JOIN_PATH).catch((error) => error);
  expect(message).toContain("CF_ACCESS_CLIENT_ID");
  expect(message).not.toContain(JOIN_PATH);
  expect(target.upgrades).toEqual([]);
});

test("the real Gateway's join URL works once, and its code pairs the app at a fallback address", async () => {
  const { gateway, operator } = await sharedGateway();
  const params = { bootstrapProfile: "node", includeQr: false, publicUrl: gateway.url, joinUrl: true };
  const { joinUrl } = await operator.request("device.pair.setupCode", params);
  const code = await settle(` ${joinUrl}\r\n`);
  expect(code.url).toBe(gateway.url);
  await expect(settle(joinUrl)).rejects.toThrow("used or has expired");

  await using product = newProduct();
  await product.startApp();
  const url = `ws://127.0.0.1:${freePort()}`;
  const setupCode = encode({ ...code, url, urls: [url, gateway.url] });
  expect(await callApp(product, "primary.set", { setupCode })).toMatchObject({ url: gateway.url });
  await waitFor("the node", async () => (await nodeStatus(product)).state === "connected");
});
