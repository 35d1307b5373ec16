package ansible

import (
	"regexp"
	"strconv"
	"strings"
)

const pythonDigits = `[0-9](_?[0-9])*`

var (
	pythonInt = regexp.MustCompile(
		`^([-+] *)?(0[xX](_?[0-9a-fA-F])+|0[oO](_?[0-7])+|0[bB](_?[01])+|[1-9](_?[0-9])*|0(_?0)*)`)
	pythonFloat = regexp.MustCompile(strings.ReplaceAll(`^([-+] *)?((D\.(D)?|\.D)([eE][-+]?D)?|D[eE][-+]?D)`, "D",
		pythonDigits))
	pythonQuote = regexp.MustCompile(`^([rRuUbB]?)('''|"""|'|")`)
)

// iniValue types the text of an INI variable: a Python literal if it is one, else a string.
// So True is a Bool but true is a String, and a comment ends a number but not a bare word.
func iniValue(text string) Value {
	p := &pythonParser{cursor{text}, 0}
	value, ok := p.tuple()
	if ok && (p.ended() || p.take("#")) {
		return value
	}
	return Text(text)
}

// cursor is the text that a parser has yet to read. It skips blanks before each token.
type cursor struct{ rest string }

func (c *cursor) ended() bool {
	c.rest = strings.TrimLeft(c.rest, " \t\n")
	return c.rest == ""
}

func (c *cursor) take(token string) (found bool) {
	if !c.ended() {
		c.rest, found = strings.CutPrefix(c.rest, token)
	}
	return found
}

// match takes what an anchored pattern matches, or "".
func (c *cursor) match(pattern *regexp.Regexp) string {
	if c.ended() {
		return ""
	}
	token := pattern.FindString(c.rest)
	c.rest = c.rest[len(token):]
	return token
}

type pythonParser struct {
	cursor
	depth int
}

// tuple reads one value, or several with commas.
func (p *pythonParser) tuple() (Value, bool) {
	first, ok := p.value()
	if !ok || !p.take(",") {
		return first, ok
	}
	rest, ok := p.items()
	return Value{Kind: List, Items: append([]Value{first}, rest.Items...)}, ok
}

func (p *pythonParser) items() (Value, bool) {
	list := Value{Kind: List}
	for !p.ended() && !strings.ContainsAny(p.rest[:1], "])#") {
		item, ok := p.value()
		if !ok {
			return list, false
		}
		if list.Items = append(list.Items, item); !p.take(",") {
			break
		}
	}
	return list, true
}

func (p *pythonParser) dict() (Value, bool) {
	var dict mapping
	for !p.take("}") {
		key, ok := p.value()
		if !ok || !key.IsScalar() || !p.take(":") {
			return Value{}, false
		}
		value, ok := p.value()
		if !ok {
			return Value{}, false
		}
		if dict.put(Field{Key: key.Text, Value: value}); !p.take(",") {
			return dict.value(), p.take("}")
		}
	}
	return dict.value(), true
}

func (p *pythonParser) value() (Value, bool) {
	p.depth++
	defer func() { p.depth-- }()
	switch {
	case p.depth > maxDepth:
		return Value{}, false
	case p.take("None"):
		return Value{}, true
	case p.take("True"):
		return Truth(true), true
	case p.take("False"):
		return Truth(false), true
	case p.take("{"):
		return p.dict()
	case p.take("["):
		list, ok := p.items()
		return list, ok && p.take("]")
	case p.take("("):
		if p.take(")") {
			return Value{Kind: List}, true
		}
		value, ok := p.tuple()
		return value, ok && p.take(")")
	}
	if number := p.match(pythonFloat); number != "" {
		return parseFloat(strings.ReplaceAll(number, " ", "")), true
	}
	if number := p.match(pythonInt); number != "" {
		return parseInt(strings.ReplaceAll(number, " ", "")), true
	}
	return p.strings()
}

// strings reads one string, or several side by side.
func (p *pythonParser) strings() (value Value, ok bool) {
	var text strings.Builder
	for opening := p.match(pythonQuote); opening != ""; opening = p.match(pythonQuote) {
		quote, raw := strings.TrimLeft(opening, "rRuUbB"), opening[0] == 'r' || opening[0] == 'R'
		for ok = false; !ok; {
			switch {
			case p.rest == "":
				return Value{}, false
			case strings.HasPrefix(p.rest, quote):
				p.rest, ok = p.rest[len(quote):], true
			case p.rest[0] == '\\' && len(p.rest) > 1:
				text.WriteString(p.escape(raw))
			default:
				text.WriteByte(p.rest[0])
				p.rest = p.rest[1:]
			}
		}
	}
	return Text(text.String()), ok
}

// escape takes a backslash and what follows. Python keeps both where they mean nothing.
func (p *pythonParser) escape(raw bool) string {
	quote := byte('"')
	if p.rest[1] == '\'' {
		quote = '\''
	}
	if r, _, rest, err := strconv.UnquoteChar(p.rest, quote); err == nil && !raw {
		p.rest = rest
		return string(r)
	}
	kept := p.rest[:2]
	p.rest = p.rest[2:]
	return kept
}
