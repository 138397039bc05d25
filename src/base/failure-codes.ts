/** Every code of a plain Failure. `Refusal`, `CommandFailure` and `BridgeError` each have a closed type of their own. */
// biome-ignore format: grouped by subject
export type FailureCode =
  // Of any part
  | "usage" | "cancelled" | "stopping" | "busy" | "not_found" | "ambiguous_name" | "superseded" | "owner_only"
  | "refused" | "operation_failed" | "invalid_request" | "too_large" | "native_missing" | "check_failed"
  | "check_skipped" | "wizard_failed" | "setup_failed" | "approvals_off" | "no_desktop" | "no_app" | "no_service_manager"
  | "foreign_service" | "service_failed"
  // Files and stores
  | "invalid_profile" | "invalid_file" | "unreadable_file" | "unwritable_file" | "malformed_policy"
  | "store_unavailable" | "config_busy" | "config_included" | "config_read_only" | "invalid_secret"
  | "unresolved_secret" | "secret_lost" | "keychain_refused"
  // The sandbox and undo
  | "no_sandbox" | "runner_lost" | "invalid_folder" | "checkpoint_failed" | "undo_incomplete" | "nothing_to_undo"
  // Our sockets
  | "unreachable" | "reply_lost" | "reply_too_large" | "deadline_passed" | "operation_timeout" | "invalid_response"
  | "authentication_failed" | "peer_refused" | "invalid_signer" | "lease_held" | "listen_failed" | "path_taken"
  | "path_too_long" | "unsafe_directory" | "unsafe_lock_file"
  // Gateways
  | "no_primary" | "not_configured" | "primary_failed" | "sign_in_failed" | "frame_too_large" | "tls_pin_mismatch"
  | "insecure_gateway_url" | "invalid_gateway_url" | "invalid_device_key" | "invalid_fingerprint" | "invalid_header"
  | "invalid_port" | "invalid_setup_code" | "invalid_ssh_target"
  | `gateway_${"auth" | "pairing" | "starting" | "error" | "unreachable" | "protocol" | "closed" | "silent" | "timeout"}`
  | `gateway_${"failed" | "exited" | "not_installed" | "not_started"}`
  | `ssh_${"missing" | "stopped" | "unreachable" | "auth" | "host_key" | "port_busy" | "failed"}`
  // The desktop
  | "permission_missing" | "accessibility_unavailable" | "app_not_found" | "app_unresponsive" | "bad_bundle"
  | "not_the_app" | "not_focused" | "window_not_found" | "camera_gone" | "display_lost" | "display_unresponsive"
  | "no_display" | "element_stale" | "element_unsupported" | "invalid_key" | "invalid_text" | "no_input"
  | "no_spare_key" | "unsupported_key" | "page_lost" | "pin_unavailable" | "tool_timeout" | "x_error"
  | `${"activate" | "camera" | "capture" | "dialog" | "launch" | "notify" | "page" | "quit" | "record" | "tool" | "usb"}_failed`
  | `input_${"busy" | "closed" | "failed" | "released" | "stalled"}` | `browser_${"ended" | "refused" | "timeout"}`
  // The bridge's client
  | "operation_not_supported" | "permission_denied" | "snapshot_not_found" | "snapshot_stale" | "unauthorized_client"
  | "version_mismatch" | "decodingFailed"
  // Upstream's, for commands
  | "INVALID_REQUEST" | "UNAVAILABLE" | "SYSTEM_RUN_DENIED" | "cwd-unavailable"
  | `MCP_${"SERVER_UNAVAILABLE" | "TOOL_UNAVAILABLE" | "TOOL_TIMEOUT" | "TOOL_ERROR"}`;
