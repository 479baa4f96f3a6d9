// Apicheck exports a module's API, or compares it with an earlier export.
//
//	apicheck MODULE_DIR          prints the export
//	apicheck MODULE_DIR EXPORT   prints the incompatible changes, and fails if there are any
//
// It is a module of its own, so that its requirements are not robotsieve's.
package main

import (
	"errors"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"os"
	"strings"

	"golang.org/x/exp/apidiff"
	"golang.org/x/tools/go/packages"
)

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "apicheck:", err)
		os.Exit(1)
	}
}

func run(args []string) error {
	if len(args) != 1 && len(args) != 2 {
		return errors.New("usage: apicheck MODULE_DIR [EXPORT]")
	}
	current, err := export(args[0])
	if err != nil {
		return err
	}
	if len(args) == 1 {
		_, err := os.Stdout.Write(current)
		return err
	}

	released, err := os.ReadFile(args[1])
	if err != nil {
		return err
	}
	changes, err := incompatible(args[0], released, current)
	if err != nil {
		return err
	}
	if len(changes) > 0 {
		return fmt.Errorf("programs written against %s would break:\n%s", args[1], strings.Join(changes, "\n"))
	}
	return nil
}

// incompatible compares two exports of the module in dir.
func incompatible(dir string, released, current []byte) ([]string, error) {
	before, err := readExport(dir, released)
	if err != nil {
		return nil, fmt.Errorf("read the released API: %w", err)
	}
	after, err := readExport(dir, current)
	if err != nil {
		return nil, fmt.Errorf("read the current API: %w", err)
	}

	var changes []string
	for _, change := range apidiff.Changes(before, after).Changes {
		if !change.Compatible {
			changes = append(changes, change.Message)
		}
	}
	return changes, nil
}

// imports is a types.Importer of packages that are loaded already.
type imports map[string]*types.Package

func (i imports) Import(path string) (*types.Package, error) {
	if i[path] == nil {
		return nil, fmt.Errorf("%s is not loaded", path)
	}
	return i[path], nil
}

func readExport(dir string, source []byte) (*types.Package, error) {
	files := token.NewFileSet()
	file, err := parser.ParseFile(files, "export", source, 0)
	if err != nil {
		return nil, err
	}

	paths := []string{"errors"} // without any path, the folder's own package would be loaded
	for _, spec := range file.Imports {
		paths = append(paths, strings.Trim(spec.Path.Value, `"`))
	}
	loaded, err := load(dir, paths...)
	if err != nil {
		return nil, err
	}
	importer := imports{}
	for _, p := range loaded {
		importer[p.PkgPath] = p.Types
	}

	config := types.Config{Importer: importer}
	return config.Check("api", files, []*ast.File{file}, nil)
}

func load(dir string, patterns ...string) ([]*packages.Package, error) {
	config := &packages.Config{
		Dir:  dir,
		Mode: packages.NeedName | packages.NeedTypes | packages.NeedModule,
	}
	loaded, err := packages.Load(config, patterns...)
	if err != nil {
		return nil, err
	}
	if len(loaded) == 0 || packages.PrintErrors(loaded) > 0 {
		return nil, fmt.Errorf("cannot load %v in %s", patterns, dir)
	}
	return loaded, nil
}
