// Package retake makes an agent's tools safe to replay.
//
// Wrap each tool with [DefineDebugTool] and say what it does to the world.
// Under Retake, every call then asks Retake's gate whether to execute, to return
// a recorded or mocked result, or to stop. Outside Retake it is a plain call.
//
// The package imports only the standard library.
package retake
