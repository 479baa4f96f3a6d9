package testutil

import (
	"os"
	"path/filepath"
)

// init keeps each test binary, and the programs that it starts, from the real Hugging Face Hub and the user's token.
// Nothing can listen on port 0. A test that needs a Hub calls hubfake.Start.
func init() {
	for name, value := range map[string]string{
		"HF_ENDPOINT":   "http://127.0.0.1:0",
		"HF_TOKEN":      "",
		"HF_TOKEN_PATH": filepath.Join(os.TempDir(), "robotsieve-has-no-token"),
	} {
		if err := os.Setenv(name, value); err != nil {
			panic(err)
		}
	}
}
