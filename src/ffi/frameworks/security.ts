import { framework } from "../objc/table.ts";

export const Security = framework("Security", {
  functions: {
    SecCertificateCopyData: [["id"], "id"],
    SecTrustCopyCertificateChain: [["id"], "id"],
  },
});
