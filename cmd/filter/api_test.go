package main

import (
	"go/ast"
	"go/parser"
	"go/token"
	"path"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	. "github.com/robotsieve/robotsieve/internal/testutil"
)

// A program outside the module cannot name an internal type, so it could not use what has one in its signature.
func TestNoExportedSignatureHoldsAnInternalType(t *testing.T) {
	for _, dir := range []string{"audit", "configs", "pipeline", "policy", "robotsindex", "robotstxt", "storage"} {
		for _, name := range Must(filepath.Glob(Repo(dir + "/*.go"))) {
			if !strings.HasSuffix(name, "_test.go") {
				checkSignatures(t, name)
			}
		}
	}
}

func checkSignatures(t *testing.T, name string) {
	places := token.NewFileSet()
	file := Must(parser.ParseFile(places, name, nil, 0))
	isInternal := map[string]bool{}
	for _, spec := range file.Imports {
		imported := Must(strconv.Unquote(spec.Path.Value))
		isInternal[path.Base(imported)] = strings.Contains(imported, "/internal/")
	}

	ast.FileExports(file)
	ast.Inspect(file, func(node ast.Node) bool {
		switch node := node.(type) {
		case *ast.FuncDecl:
			node.Body = nil
			return node.Recv == nil || isExportedType(node.Recv.List[0].Type)
		case *ast.ValueSpec:
			node.Values = nil
		case *ast.SelectorExpr:
			if from, ok := node.X.(*ast.Ident); ok && isInternal[from.Name] {
				t.Errorf("%s: %s.%s is internal", places.Position(node.Pos()), from.Name, node.Sel.Name)
			}
		}
		return true
	})
}

func isExportedType(receiver ast.Expr) bool {
	if pointer, ok := receiver.(*ast.StarExpr); ok {
		receiver = pointer.X
	}
	name, ok := receiver.(*ast.Ident)
	return ok && name.IsExported()
}
