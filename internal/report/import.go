package report

// Import says what an import did.
type Import struct {
	// RunIDs has one id for each transcript, in order, whether it is new or not.
	RunIDs []string `json:"runIds"`
	// Imported and ToolCalls count only what is new.
	Imported  int `json:"imported"`
	ToolCalls int `json:"toolCalls"`
	Existing  int `json:"existing"`
}
