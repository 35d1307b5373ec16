package compat_test

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"testing"
)

// goAPI lists what the packages that others can import declare.
func goAPI(t *testing.T) (lines []string) {
	module := os.DirFS("../..")
	must(t, fs.WalkDir(module, ".", func(file string, d fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case d.IsDir() && file != "." &&
			(slices.Contains([]string{"cmd", "internal", "test", "testdata", "tools"}, d.Name()) || d.Name()[0] == '.'):
			return fs.SkipDir
		case strings.HasSuffix(file, ".go") && !strings.HasSuffix(file, "_test.go"):
			source, err := fs.ReadFile(module, file)
			for _, line := range declarations(t, string(source)) {
				lines = append(lines, path.Dir(file)+": "+line)
			}
			return err
		}
		return nil
	}))
	return lines
}

func declarations(t *testing.T, source string) (lines []string) {
	file, err := parser.ParseFile(token.NewFileSet(), "", source, parser.SkipObjectResolution)
	must(t, err)
	ast.FileExports(file)
	ast.Inspect(file, func(node ast.Node) bool {
		if f, ok := node.(*ast.FuncType); ok {
			f.Params, f.Results = unnamed(f.Params), unnamed(f.Results)
		}
		return true
	})
	for _, declaration := range file.Decls {
		switch d := declaration.(type) {
		case *ast.FuncDecl:
			receiver := ""
			if d.Recv != nil {
				receiver = types.ExprString(d.Recv.List[0].Type) + "."
			}
			if ast.IsExported(strings.TrimPrefix(receiver, "*") + d.Name.Name) {
				lines = append(lines, receiver+d.Name.Name+" "+types.ExprString(d.Type))
			}
		case *ast.GenDecl:
			for i, spec := range d.Specs {
				lines = append(lines, specLines(d.Tok, i, spec)...)
			}
		}
	}
	return lines
}

// specLines gives each field of a struct a line of its own, since one may be added.
// An interface has one for all its methods.
func specLines(kind token.Token, position int, spec ast.Spec) (lines []string) {
	switch s := spec.(type) {
	case *ast.TypeSpec:
		record, isStruct := s.Type.(*ast.StructType)
		if !isStruct {
			return []string{s.Name.Name + " " + types.ExprString(s.Type)}
		}
		lines = append(lines, s.Name.Name+" struct")
		for _, field := range record.Fields.List {
			if len(field.Names) == 0 {
				lines = append(lines, s.Name.Name+" embeds "+types.ExprString(field.Type))
			}
			for _, name := range field.Names {
				lines = append(lines, s.Name.Name+"."+name.Name+" "+types.ExprString(field.Type))
			}
		}
	case *ast.ValueSpec:
		for i, name := range s.Names {
			line := kind.String() + " " + name.Name
			if s.Type != nil {
				line += " " + types.ExprString(s.Type)
			}
			if kind == token.CONST && i < len(s.Values) {
				line += " = " + types.ExprString(s.Values[i])
			} else if kind == token.CONST {
				line += fmt.Sprint(" with iota ", position)
			}
			lines = append(lines, line)
		}
	}
	return lines
}

func unnamed(list *ast.FieldList) *ast.FieldList {
	if list == nil {
		return nil
	}
	bare := &ast.FieldList{}
	for _, field := range list.List {
		for range max(1, len(field.Names)) {
			bare.List = append(bare.List, &ast.Field{Type: field.Type})
		}
	}
	return bare
}

func TestWhatCountsAsABreak(t *testing.T) {
	const before = "package p; type T struct{ A int }; func (t *T) M(a, b int) (err error); " +
		"type I interface{ M() }; const C = 1; func own()"
	for _, tt := range []struct {
		old, new string
		breaks   bool
	}{
		{"A int", "A, B int", false}, {"a, b int", "x int, y int", false}, {"own()", "own(int)", false},
		{"A int", "A int64", true}, {"A int", "a int", true}, {"a, b int", "a int", true}, {"(err error)", "", true},
		{"{ M() }", "{ M(); N() }", true}, {"C = 1", "C = 2", true},
	} {
		if broken := beyond(declarations(t, before),
			declarations(t, strings.Replace(before, tt.old, tt.new, 1))); (len(broken) > 0) != tt.breaks {
			t.Errorf("%s -> %s breaks %q", tt.old, tt.new, broken)
		}
	}
}
