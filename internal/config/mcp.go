package config

// MCPServer says how to reach a server whose tools the built-in agent gets. The
// keys are DotCraft's, and the aliases those of most other MCP clients.
type MCPServer struct {
	Name                 string            `doc:"The name in its tools' names. When empty, the entry's"`
	Enabled              bool              `default:"true" doc:"Whether the server is used"`
	Transport            string            `alias:"type" enum:"stdio,http,streamableHttp,streamable-http,sse" doc:"When unset, stdio if there is a Command, else http"`
	Command              string            `doc:"The program of a stdio server"`
	Arguments            []string          `alias:"args" secret:"true" doc:"The program's arguments"`
	EnvironmentVariables map[string]string `alias:"env" names:"variable" secret:"true" doc:"Variables to set for the program"`
	EnvVars              []string          `doc:"Variables of yours that the program gets, besides PATH, HOME and the like"`
	Cwd                  string            `doc:"The program's folder, relative to the workspace"`
	URL                  string            `key:"Url" format:"url" doc:"The address of an HTTP server"`
	Headers              map[string]string `names:"header" secret:"true" doc:"Headers to send"`
	EnvHTTPHeaders       map[string]string `key:"EnvHttpHeaders" names:"header" doc:"Headers to send, each with the name of the variable that holds its value"`
	BearerTokenEnvVar    string            `doc:"The variable that holds a bearer token"`
	StartupTimeoutSec    float64           `default:"30" max:"86400" doc:"Seconds to start and list the tools. 0 sets no limit"`
	ToolTimeoutSec       float64           `default:"300" max:"604800" doc:"Seconds for a call. 0 sets no limit"`
}
