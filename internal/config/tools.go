package config

// Tools holds the settings of the built-in tools. The names are DotCraft's.
type Tools struct {
	File            FileTools       `doc:"ReadFile, WriteFile, EditFile, GrepFiles and FindFiles"`
	Shell           ShellTools      `doc:"Exec and WriteStdin"`
	Web             WebTools        `doc:"WebFetch and WebSearch"`
	ResultLimits    ResultLimits    `doc:"What happens to long results"`
	ImageGeneration ImageGeneration `doc:"The tool image_gen.imagegen"`
	CodeMode        CodeMode        `doc:"Scripts that call the other tools"`
}

// ImageGeneration holds the settings of the image tool.
type ImageGeneration struct {
	Enabled            bool   `default:"true" doc:"Whether the tool is offered, where its provider can make images"`
	Provider           string `doc:"The entry of Providers that makes images. When empty, the conversation's"`
	Model              string `default:"gpt-image-2" workspace:"yes" doc:"The image model"`
	MaxReferenceImages int    `default:"5" min:"1" max:"5" workspace:"yes" doc:"The most images that one call may build on"`
}

// CodeMode holds the settings of code mode.
type CodeMode struct {
	Mode string `default:"only" enum:"only,on,off" workspace:"yes" doc:"only: the model calls tools through scripts. on: both ways. off: no scripts"`
}

// FileTools holds the settings of the file tools.
type FileTools struct {
	MaxFileSize                     int    `default:"10485760" min:"1" workspace:"yes" max:"1073741824" doc:"Largest readable file, in bytes"`
	RipgrepPath                     string `doc:"The ripgrep program. When empty: DOTCRAFT_RG_PATH, then PATH, then the built-in search"`
	SearchTimeoutSeconds            int    `default:"30" min:"1" max:"86400" workspace:"yes" doc:"GrepFiles then returns what it has, marked as timed out"`
	RequireApprovalOutsideWorkspace bool   `default:"true" workspace:"stricter" strict:"false" doc:"Ask about paths outside the workspace. When false, refuse them"`
}

// ShellTools holds the settings of the shell tools.
type ShellTools struct {
	Timeout         int         `default:"300" min:"1" max:"604800" workspace:"yes" doc:"Seconds for a foreground command"`
	MaxOutputLength int         `default:"10000" min:"1" max:"16777216" workspace:"yes" doc:"Characters of a command's output"`
	Sandbox         bool        `default:"true" workspace:"stricter" strict:"true" doc:"Run commands in bubblewrap where it works. Without it, a command that no rule allows is asked about"`
	WritablePaths   []string    `doc:"Folders that sandboxed commands may write to, besides the workspace, temp and caches"`
	Policy          ShellPolicy `doc:"Which commands may run"`
	Background      Background  `doc:"Background terminals"`
}

// ShellPolicy holds the rules for commands.
type ShellPolicy struct {
	Rules []ShellRule `merge:"add" doc:"Rules for commands. The strictest that matches holds, and the layers add up"`
}

// ShellRule decides the commands that start with Prefix.
type ShellRule struct {
	Prefix []string `required:"true" workspace:"yes" doc:"The first words of the commands that the rule is for"`
	// Decision is allow, prompt or forbidden.
	Decision string `required:"true" enum:"allow,prompt,forbidden" workspace:"stricter" loosest:"prompt" doc:"What happens to them. The strictest rule that matches holds, and the layers add up"`
}

// Background holds the settings of background terminals.
type Background struct {
	Enabled                   bool `default:"true" workspace:"stricter" strict:"false" doc:"Whether commands can go on in the background"`
	DefaultYieldTimeMs        int  `default:"1000" max:"86400000" workspace:"yes" doc:"Wait before a running command returns a snapshot"`
	MaxYieldTimeMs            int  `default:"30000" max:"86400000" workspace:"yes" doc:"Longest wait of a read or write"`
	MaxSessionsPerThread      int  `default:"8" min:"1" workspace:"yes" doc:"Running terminals in a thread"`
	MaxSessionsPerWorkspace   int  `default:"32" min:"1" workspace:"yes" doc:"Running terminals in a workspace, across processes"`
	IdleTimeoutSeconds        int  `default:"1800" min:"1" max:"31536000" workspace:"yes" doc:"End a terminal with no output, input or read for this long"`
	OutputMaxBytes            int  `default:"67108864" min:"1" doc:"Cap on a terminal's log, which keeps its start and its end"`
	StallWatchdogSeconds      int  `default:"45" min:"1" max:"31536000" workspace:"yes" doc:"Mark a silent terminal stalled, as it may be waiting for input"`
	OutputRetentionDays       int  `default:"7" max:"36500" doc:"Keep ended and lost terminals this long"`
	DefaultReadMaxOutputChars int  `default:"10000" min:"1" max:"16777216" workspace:"yes" doc:"Characters in a snapshot"`
}

// WebTools holds the settings of the web tools.
type WebTools struct {
	MaxChars         int      `default:"50000" min:"1" max:"16777216" workspace:"yes" doc:"Characters of a fetched page"`
	Timeout          int      `default:"300" min:"1" max:"86400" workspace:"yes" doc:"Seconds for a request"`
	SearchMaxResults int      `default:"5" min:"1" max:"10" workspace:"yes" doc:"Default number of results"`
	SearchProvider   string   `default:"Exa" enum:"Exa,Bing" workspace:"yes" doc:"Who answers WebSearch"`
	SearchEndPoint   string   `format:"url" doc:"The search provider's address. When empty, its own"`
	ExaAPIKey        string   `key:"ExaApiKey" secret:"true" doc:"When empty: EXA_API_KEY, then Exa's small quota without a key"`
	AllowedHosts     []string `doc:"Private hosts that WebFetch may reach"`
}

// ResultLimits says when a result goes to a file.
type ResultLimits struct {
	MaxToolResultChars int `default:"50000" workspace:"yes" doc:"Longer results spill to a file. 0 lifts the limit for tools without their own"`
	SpillPreviewLines  int `default:"40" workspace:"yes" doc:"Lines kept from the start, and from the end"`
}

// Security holds what no tool may do.
type Security struct {
	BlacklistedPaths []string `merge:"add" workspace:"yes" doc:"Files and folders that tools are always refused. The layers add up"`
}
