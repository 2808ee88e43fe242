package remedy_test

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// commands are the folders that are about a command's flags, and so may name them.
var commands = []string{"peer", "bench", "internal/wording", "internal/testnet", "internal/doctor", "internal/chromium", "internal/firefox"}

// flag also finds one that is put together, from "--%s" or from a text that ends in " --".
var flag = regexp.MustCompile(`(^|[^\w-])--[a-z%]|\s--$`)

func TestNoLibraryTextNamesAFlag(t *testing.T) {
	const module = "../.."
	checked := 0
	err := fs.WalkDir(os.DirFS(module), ".", func(name string, _ fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case slices.Contains(commands, name):
			return fs.SkipDir
		case path.Ext(name) != ".go" || strings.HasSuffix(name, "_test.go"):
			return nil
		}
		checked++
		checkLiterals(t, filepath.Join(module, name))
		return nil
	})
	if err != nil || checked == 0 {
		t.Fatalf("checked %d files: %v", checked, err)
	}
}

func checkLiterals(t *testing.T, name string) {
	t.Helper()
	positions := token.NewFileSet()
	file, err := parser.ParseFile(positions, name, nil, parser.SkipObjectResolution)
	if err != nil {
		t.Fatal(err)
	}
	for node := range ast.Preorder(file) {
		literal, ok := node.(*ast.BasicLit)
		if !ok || literal.Kind != token.STRING {
			continue
		}
		text, _ := strconv.Unquote(literal.Value) // it has been parsed
		if flag.MatchString(text) {
			t.Errorf("%s: %s names a flag: give the error a remedy, and word that in internal/wording",
				positions.Position(literal.Pos()), literal.Value)
		}
	}
}
