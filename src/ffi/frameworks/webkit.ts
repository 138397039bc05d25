import { framework } from "../objc/table.ts";

export const WebKit = framework("WebKit", {
  classes: {
    WKWebView: {
      "+alloc": [[], "id"],
      "-initWithFrame:configuration:": [["rect", "id"], "id"],
      "-loadFileURL:allowingReadAccessToURL:": [["id", "id"], "id"],
      "-loadRequest:": [["id"], "id"],
      "-setNavigationDelegate:": [["id"], "void"],
      "-setUIDelegate:": [["id"], "void"],
      "-stopLoading": [[], "void"],
    },
    WKWebViewConfiguration: {
      "+new": [[], "id"],
      "-setWebsiteDataStore:": [["id"], "void"],
    },
    WKWebsiteDataStore: {
      "+nonPersistentDataStore": [[], "id"],
    },
  },
  protocols: {
    WKNavigationDelegate: {
      "-webView:didCommitNavigation:": [["id", "id"], "void"],
      "-webView:didFailProvisionalNavigation:withError:": [["id", "id", "id"], "void"],
      "-webView:didReceiveAuthenticationChallenge:completionHandler:": [["id", "id", { block: ["i64", "id"] }], "void"],
      "-webViewWebContentProcessDidTerminate:": [["id"], "void"],
    },
    WKUIDelegate: {
      "-webView:requestMediaCapturePermissionForOrigin:initiatedByFrame:type:decisionHandler:": [
        ["id", "id", "id", "i64", { block: ["i64"] }],
        "void",
      ],
    },
  },
  enums: { WKPermissionDecision: { Deny: 2 } },
});
