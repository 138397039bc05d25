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
    NSURL: {
      "-path": [[], "id"],
    },
    NSArray: {
      "+arrayWithObjects:count:": [["ptr", "u64"], "id"],
      "-count": [[], "u64"],
      "-objectAtIndex:": [["u64"], "id"],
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
    NSInvocation: {
      "+invocationWithMethodSignature:": [["id"], "id"],
      "-getReturnValue:": [["ptr"], "void"],
      "-invokeWithTarget:": [["id"], "void"],
      "-setSelector:": [["sel"], "void"],
    },
    NSNumber: {
      "+numberWithBool:": [["bool"], "id"],
      "+numberWithDouble:": [["f64"], "id"],
      "-boolValue": [[], "bool"],
      "-doubleValue": [[], "f64"],
    },
    NSObject: {
      "-autorelease": [[], "id"],
      "-isKindOfClass:": [["id"], "bool"],
      "-methodSignatureForSelector:": [["sel"], "id"],
      "-release": [[], "void"],
      "-retain": [[], "id"],
    },
    NSString: {
      "+stringWithCharacters:length:": [["ptr", "u64"], "id"],
      "-UTF8String": [[], "cstring"],
    },
  },
  enums: {
    NSNotificationSuspensionBehavior: {
      DeliverImmediately: 4,
    },
  },
});
