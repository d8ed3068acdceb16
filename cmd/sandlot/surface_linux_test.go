package main

import (
	"errors"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/args"
	"github.com/sandlot/sandlot/internal/control/catalog"
	"github.com/sandlot/sandlot/internal/front/e2b/envd"
	"github.com/sandlot/sandlot/internal/local/cli"
)

const surfaceFile = "testdata/surface.txt"

// surface has a line for each name that somebody's program or script may use.
type surface []string

func (s *surface) add(words ...string) { *s = append(*s, strings.Join(words, " ")) }

func TestNoPublicNameHasDisappeared(t *testing.T) {
	var now surface
	now.addOperations()
	now.addRoutes(t)
	for _, route := range envd.Routes() {
		now.add("envd", route)
	}
	now.addCommand(cli.Commands(program()))
	now.addGoPackage(t, "api")
	now.addGoPackage(t, "client")
	now.addOutputOf(t, "python3", "-B", "testdata/python_names.py", "../../sdk/python")
	now.addOutputOf(t, "node", "testdata/typescript_names.mjs", "../../sdk/typescript", "../../sdk/browser")

	text, err := os.ReadFile(surfaceFile)
	if err != nil && (!*update || !errors.Is(err, fs.ErrNotExist)) {
		t.Fatal(err)
	}
	recorded := lines(text)
	if *update {
		all := slices.Compact(slices.Sorted(slices.Values(slices.Concat(recorded, now))))
		if err := os.WriteFile(surfaceFile, []byte(strings.Join(all, "\n")+"\n"), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	slices.Sort(now)
	gone := slices.DeleteFunc(recorded, func(name string) bool { _, found := slices.BinarySearch(now, name); return found })
	if len(gone) > 0 {
		t.Errorf("these are gone, and programs that use them would break. Bring them back; or, if no release has them, delete their lines from cmd/sandlot/%s:\n%s",
			surfaceFile, strings.Join(gone, "\n"))
	}
}

func lines(text []byte) []string {
	return strings.FieldsFunc(string(text), func(r rune) bool { return r == '\n' || r == '\r' })
}

func (s *surface) addOperations() {
	s.add("tool", api.ConnectTool)
	for _, o := range catalog.New(catalog.Services{}, nil).Ops {
		if o.Route != "" {
			s.add("operation", o.Name, o.Route)
		}
		if o.Tool != "" {
			s.add("tool", strings.TrimSpace(o.Tool+" "+o.Action), "is", o.Name)
		}
		s.addFields("argument "+o.Name+" ", args.Schema(o.In, false))
		s.addFields("result "+o.Name+" ", args.Schema(o.Out, false))
	}
}

// addFields gives the type too, since a field of another type is another field.
func (s *surface) addFields(prefix string, object map[string]any) {
	properties, _ := object["properties"].(map[string]any)
	for name, property := range properties {
		s.addValue(prefix+name, property.(map[string]any))
	}
}

func (s *surface) addValue(path string, schema map[string]any) {
	if items, ok := schema["items"].(map[string]any); ok {
		s.addValue(path+"[]", items)
		return
	} else if values, ok := schema["additionalProperties"].(map[string]any); ok {
		s.addValue(path+"{}", values)
		return
	}
	kind, _ := schema["type"].(string)
	s.add(strings.TrimSpace(path + " " + kind))
	choices, _ := schema["enum"].([]string)
	for _, choice := range choices {
		s.add(path, "=", choice)
	}
	s.addFields(path+".", schema)
}

// addRoutes reads the table that e2e holds to the server's routes, of which many are no operation's.
func (s *surface) addRoutes(t *testing.T) {
	table, err := os.ReadFile("../../e2e/testdata/routes.txt")
	if err != nil {
		t.Fatal(err)
	}
	for _, row := range lines(table) {
		if words := strings.Fields(row); len(words) < 2 || strings.HasPrefix(words[0], "#") {
			continue
		} else if strings.HasPrefix(words[1], "/") {
			s.add("route", words[1])
		} else {
			s.add("route", words[2], words[1])
		}
	}
}

func (s *surface) addCommand(cmd *cobra.Command) {
	path := cmd.CommandPath()
	s.add("command", path)
	for _, alias := range cmd.Aliases {
		s.add("command", cmd.Parent().CommandPath(), alias)
	}
	for _, flags := range []*pflag.FlagSet{cmd.LocalFlags(), cmd.InheritedFlags()} {
		flags.VisitAll(func(flag *pflag.Flag) {
			s.add("command", path, "--"+flag.Name)
			if flag.Shorthand != "" {
				s.add("command", path, "-"+flag.Shorthand, "is", "--"+flag.Name)
			}
		})
	}
	for _, child := range cmd.Commands() {
		s.addCommand(child)
	}
}

func (s *surface) addGoPackage(t *testing.T, name string) {
	add := func(path ...string) {
		if !slices.ContainsFunc(path, func(part string) bool { return !token.IsExported(part) }) {
			s.add("go", name+"."+strings.Join(path, "."))
		}
	}
	files, _ := filepath.Glob("../../" + name + "/*.go")
	for _, path := range slices.DeleteFunc(files, func(path string) bool { return strings.HasSuffix(path, "_test.go") }) {
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.SkipObjectResolution)
		if err != nil {
			t.Fatal(err)
		}
		ast.Inspect(file, func(node ast.Node) bool {
			switch declared := node.(type) {
			case *ast.FuncDecl:
				if declared.Recv == nil {
					add(declared.Name.Name)
				} else {
					add(typeName(declared.Recv.List[0].Type), declared.Name.Name)
				}
			case *ast.ValueSpec:
				for _, value := range declared.Names {
					add(value.Name)
				}
			case *ast.TypeSpec:
				add(declared.Name.Name)
				for _, member := range members(declared.Type) {
					add(declared.Name.Name, member)
				}
			default:
				return true
			}
			return false
		})
	}
}

func members(of ast.Expr) (names []string) {
	var fields []*ast.Field
	switch kind := of.(type) {
	case *ast.StructType:
		fields = kind.Fields.List
	case *ast.InterfaceType:
		fields = kind.Methods.List
	}
	for _, field := range fields {
		if field.Names == nil {
			names = append(names, typeName(field.Type))
		}
		for _, name := range field.Names {
			names = append(names, name.Name)
		}
	}
	return names
}

func typeName(of ast.Expr) string {
	switch kind := of.(type) {
	case *ast.StarExpr:
		return typeName(kind.X)
	case *ast.IndexExpr:
		return typeName(kind.X)
	case *ast.IndexListExpr:
		return typeName(kind.X)
	case *ast.SelectorExpr:
		return kind.Sel.Name
	}
	return fmt.Sprint(of)
}

func (s *surface) addOutputOf(t *testing.T, command ...string) {
	cmd := exec.CommandContext(t.Context(), command[0], command[1:]...)
	cmd.Stderr = t.Output()
	output, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v; it needs what `make build` writes", strings.Join(command, " "), err)
	}
	*s = append(*s, lines(output)...)
}
