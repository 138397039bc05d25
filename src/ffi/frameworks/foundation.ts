import { framework } from "../objc/table.ts";

export const Foundation = framework("Foundation", {
  classes: {
    NSAppleEventDescriptor: {
      "+descriptorWithBundleIdentifier:": [["id"], "id"],
      "-aeDesc": [[], "ptr"],
    },
    NSBundle: {
      "+mainBundle": [[], "id"],
      "-bundleIdentifier": [[], "id"],
      "-bundlePath": [[], "id"],
      "-objectForInfoDictionaryKey:": [["id"], "id"],
    },
    NSDistributedNotificationCenter: {
      "+defaultCenter": [[], "id"],
      "-addObserver:selector:name:object:suspensionBehavior:": [["id", "sel", "id", "id", "u64"], "void"],
    },
    NSNotificationCenter: {
      "-addObserver:selector:name:object:": [["id", "sel", "id", "id"], "void"],
      "-removeObserver:name:object:": [["id", "id", "id"], "void"],
    },
    NSArray: {
      "+arrayWithObjects:count:": [["ptr", "u64"], "id"],
      "-count": [[], "u64"],
      "-objectAtIndex:": [["u64"], "id"],
    },
    NSAttributedString: {
      "+alloc": [[], "id"],
      "-initWithString:attributes:": [["id", "id"], "id"],
    },
    NSAutoreleasePool: {
      "+new": [[], "id"],
      "-drain": [[], "void"],
    },
    NSData: {
      "+dataWithBytes:length:": [["ptr", "u64"], "id"],
      "-getBytes:length:": [["ptr", "u64"], "void"],
      "-length": [[], "u64"],
    },
    NSDictionary: {
      "+dictionaryWithObjects:forKeys:count:": [["ptr", "ptr", "u64"], "id"],
      "-objectForKey:": [["id"], "id"],
    },
    NSError: {
      "-code": [[], "i64"],
      "-domain": [[], "id"],
      "-localizedDescription": [[], "id"],
    },
    NSInvocation: {
      "+invocationWithMethodSignature:": [["id"], "id"],
      "-getReturnValue:": [["ptr"], "void"],
      "-invokeWithTarget:": [["id"], "void"],
      "-setSelector:": [["sel"], "void"],
    },
    NSMutableAttributedString: {
      "-setAttributedString:": [["id"], "void"],
    },
    NSNumber: {
      "+numberWithBool:": [["bool"], "id"],
      "+numberWithDouble:": [["f64"], "id"],
      "+numberWithUnsignedInt:": [["u32"], "id"],
      "-boolValue": [[], "bool"],
      "-doubleValue": [[], "f64"],
    },
    NSObject: {
      "-autorelease": [[], "id"],
      "-isKindOfClass:": [["id"], "bool"],
      "-methodSignatureForSelector:": [["sel"], "id"],
      "-performSelector:withObject:afterDelay:": [["sel", "id", "f64"], "void"],
      "-performSelectorOnMainThread:withObject:waitUntilDone:": [["sel", "id", "bool"], "void"],
      "-release": [[], "void"],
      "-retain": [[], "id"],
    },
    NSProcessInfo: {
      "+processInfo": [[], "id"],
      "-beginActivityWithOptions:reason:": [["u64", "id"], "id"],
    },
    NSString: {
      "+stringWithCharacters:length:": [["ptr", "u64"], "id"],
      "-UTF8String": [[], "cstring"],
    },
    NSURL: {
      "+URLWithString:": [["id"], "id"],
      "+fileURLWithPath:isDirectory:": [["id", "bool"], "id"],
      "-path": [[], "id"],
    },
    NSURLAuthenticationChallenge: {
      "-protectionSpace": [[], "id"],
    },
    NSURLCredential: {
      "+credentialForTrust:": [["id"], "id"],
    },
    NSURLProtectionSpace: {
      "-host": [[], "id"],
      "-port": [[], "i64"],
      "-serverTrust": [[], "id"],
    },
    NSURLRequest: {
      "+requestWithURL:": [["id"], "id"],
    },
  },
  enums: {
    NSActivityOptions: { UserInitiatedAllowingIdleSystemSleep: 0xefffff },
    NSURLSessionAuthChallengeDisposition: {
      UseCredential: 0,
      PerformDefaultHandling: 1,
      CancelAuthenticationChallenge: 2,
    },
    NSNotificationSuspensionBehavior: {
      DeliverImmediately: 4,
    },
  },
});
