package main

import (
	"path/filepath"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

// TestMain puts this test binary on the PATH as `peer`.
func TestMain(m *testing.M) { testscript.Main(m, map[string]func(){"peer": main}) }

func TestScripts(t *testing.T) {
	examples, err := filepath.Abs("../examples")
	if err != nil {
		t.Fatal(err)
	}
	testscript.Run(t, testscript.Params{Dir: "testdata", RequireExplicitExec: true, Setup: func(env *testscript.Env) error {
		env.Setenv("EXAMPLES", examples)
		env.Setenv("HOME", env.WorkDir)
		env.Setenv("GORACE", "atexit_sleep_ms=0")
		return nil
	}})
}
