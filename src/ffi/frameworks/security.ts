import { framework } from "../objc/table.ts";

export const Security = framework("Security", {
  functions: {
    SecCertificateCopyData: [["id"], "id"],
    SecCodeCheckValidity: [["id", "u32", "id"], "i32"],
    SecCodeCopyGuestWithAttributes: [["id", "id", "u32", "ptr"], "i32"],
    SecCodeCopySelf: [["u32", "ptr"], "i32"],
    SecCodeCopySigningInformation: [["id", "u32", "ptr"], "i32"],
    SecCodeCopyStaticCode: [["id", "u32", "ptr"], "i32"],
    SecRequirementCreateWithString: [["id", "u32", "ptr"], "i32"],
    SecTrustCopyCertificateChain: [["id"], "id"],
  },
  constants: ["kSecCodeInfoIdentifier", "kSecCodeInfoTeamIdentifier", "kSecGuestAttributeAudit"],
  numbers: { kSecCSSigningInformation: 2 },
});
