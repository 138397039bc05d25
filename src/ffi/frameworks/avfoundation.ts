import { framework } from "../objc/table.ts";

export const AVFoundation = framework("AVFoundation", {
  classes: {
    AVAssetExportSession: {
      "+exportSessionWithAsset:presetName:": [["id", "id"], "id"],
      "-error": [[], "id"],
      "-exportAsynchronouslyWithCompletionHandler:": [[{ block: [], foreignThread: true }], "void"],
      "-setOutputFileType:": [["id"], "void"],
      "-setOutputURL:": [["id"], "void"],
      "-setShouldOptimizeForNetworkUse:": [["bool"], "void"],
      "-status": [[], "i64"],
    },
    AVCaptureDevice: {
      "+authorizationStatusForMediaType:": [["id"], "i64"],
      "+requestAccessForMediaType:completionHandler:": [["id", { block: ["bool"], foreignThread: true }], "void"],
      "+defaultDeviceWithMediaType:": [["id"], "id"],
      "+deviceWithUniqueID:": [["id"], "id"],
      "-deviceType": [[], "id"],
      "-localizedName": [[], "id"],
      "-position": [[], "i64"],
      "-uniqueID": [[], "id"],
    },
    AVCaptureDeviceDiscoverySession: {
      "+discoverySessionWithDeviceTypes:mediaType:position:": [["id", "id", "i64"], "id"],
      "-devices": [[], "id"],
    },
    AVCaptureDeviceInput: {
      "+deviceInputWithDevice:error:": [["id", "ptr"], "id"],
    },
    AVCaptureMovieFileOutput: {
      "+new": [[], "id"],
      "-startRecordingToOutputFileURL:recordingDelegate:": [["id", "id"], "void"],
      "-stopRecording": [[], "void"],
    },
    AVCaptureSession: {
      "+new": [[], "id"],
      "-addInput:": [["id"], "void"],
      "-addOutput:": [["id"], "void"],
      "-canAddInput:": [["id"], "bool"],
      "-canAddOutput:": [["id"], "bool"],
      "-isRunning": [[], "bool"],
      "-startRunning": [[], "void"],
      "-stopRunning": [[], "void"],
    },
    AVCaptureVideoDataOutput: {
      "+new": [[], "id"],
      "-setSampleBufferDelegate:queue:": [["id", "id"], "void"],
      "-setVideoSettings:": [["id"], "void"],
    },
    AVURLAsset: {
      "+assetWithURL:": [["id"], "id"],
      "-tracksWithMediaType:": [["id"], "id"],
    },
  },
  protocols: {
    AVCaptureFileOutputRecordingDelegate: {
      "-captureOutput:didFinishRecordingToOutputFileAtURL:fromConnections:error:": [["id", "id", "id", "id"], "void"],
      "-captureOutput:didStartRecordingToOutputFileAtURL:fromConnections:": [["id", "id", "id"], "void"],
    },
    AVCaptureVideoDataOutputSampleBufferDelegate: {
      "-captureOutput:didOutputSampleBuffer:fromConnection:": [["id", "id", "id"], "void"],
    },
  },
  constants: [
    "AVAssetExportPresetMediumQuality",
    "AVCaptureDeviceTypeBuiltInWideAngleCamera",
    "AVCaptureDeviceTypeExternalUnknown",
    "AVFileTypeMPEG4",
    "AVMediaTypeAudio",
    "AVMediaTypeVideo",
  ],
  enums: {
    AVAssetExportSessionStatus: { Completed: 3 },
    AVCaptureDevicePosition: { Unspecified: 0, Back: 1, Front: 2 },
    AVAuthorizationStatus: {
      NotDetermined: 0,
      Authorized: 3,
    },
  },
});
