import { Failure } from "../../base/failure.ts";
import { LocalAuthentication } from "../../ffi/frameworks/local-authentication.ts";
import { nsString, release, withPool, withReason } from "../../ffi/objc/objects.ts";
import { completion } from "./completion.ts";

const { LAContext } = LocalAuthentication;
/** Touch ID, an Apple Watch, or else the login password: none of which a program that sends clicks has. */
const POLICY = LocalAuthentication.LAPolicy.LAPolicyDeviceOwnerAuthentication;

export async function authenticate(reason: string, signal: AbortSignal): Promise<boolean> {
  // A new one each time, since a context remembers a success.
  const context = withPool(() => LAContext["+new"]());
  try {
    return await completion<boolean>(signal, (done) => {
      const error = new BigUint64Array(1);
      if (!LAContext["-canEvaluatePolicy:error:"](context, POLICY, error))
        throw new Failure("refused", withReason("macOS can ask for neither Touch ID nor a password.", error[0]));
      LAContext["-evaluatePolicy:localizedReason:reply:"](context, POLICY, nsString(reason), (isOwner, _error) =>
        done(isOwner),
      );
    });
  } finally {
    withPool(() => {
      // This also closes the system's window, if the request has ended first.
      LAContext["-invalidate"](context);
      release(context);
    });
  }
}
