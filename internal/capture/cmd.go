package capture

import (
	"fmt"
	"regexp"
	"strings"
)

// cmdStyle matches a first command that has carets, or doubled quotes in JSON,
// before any quote of a POSIX shell.
var cmdStyle = regexp.MustCompile(`^\s*curl(\.exe)? [^'\n]*(\^"|\^ *\n|[{\[]""\w|"\^[%&])|^\s*curl\.exe +"`)

// splitCmd reads the Windows form in two passes, as Windows does: cmd.exe takes
// the carets, and then the program's runtime takes the quotes.
func splitCmd(text string) ([]command, error) {
	var commands []command
	var current []byte
	line, start, quoted := 1, 1, false
	text += "\n\n"
	for i := 0; i < len(text); i++ {
		c := text[i]
		switch {
		case c == '^' && (!quoted || strings.IndexByte("&%^|<>\n", text[i+1]) >= 0 || text[i-1] == '%'):
			// A caret joins two lines, and then protects the first character of the second.
			if rest := strings.TrimLeft(text[i+1:], " "); rest[0] == '\n' {
				i, line = len(text)-len(rest), line+1
			}
			if i++; text[i] == '\n' {
				line++
			}
			if text[i] == '^' && text[i-1] == '\n' && text[i-2] != '\n' {
				i-- // but browsers write a caret there to start the next escape
				continue
			}
			current = append(current, text[i])
		case c == '\n', c == '&' && !quoted:
			words, closed := splitWindowsWords(string(current))
			if !closed {
				return nil, fmt.Errorf("line %d: %w", start, errOpenQuote)
			}
			if words != nil {
				commands = append(commands, command{start, words})
			}
			if c == '\n' {
				line++
			}
			current, start, quoted = nil, line, false
		case !quoted && strings.IndexByte("|<>", c) >= 0:
			return nil, fmt.Errorf("line %d: %w", line, refuseOperator(c))
		default:
			// Browsers that write real quotes mean \" to stay within them.
			if c == '"' && (i == 0 || text[i-1] != '\\') {
				quoted = !quoted
			}
			current = append(current, c)
		}
	}
	if len(strings.TrimSpace(string(current))) > 0 {
		return nil, fmt.Errorf("line %d: the command ends with ^: it was cut short, so copy it again", start)
	}
	return commands, nil
}

// splitWindowsWords follows Microsoft's C runtime: backslashes are special only
// before a quote, and "" within quotes is a quote.
func splitWindowsWords(text string) (words []string, closed bool) {
	var word strings.Builder
	inWord, quoted := false, false
	for text += " "; text != ""; text = text[1:] {
		slashes := len(text) - len(strings.TrimLeft(text, `\`))
		text = text[slashes:]
		c := text[0]
		if inWord = inWord || slashes > 0; c == '"' {
			word.WriteString(strings.Repeat(`\`, slashes/2))
		} else {
			word.WriteString(strings.Repeat(`\`, slashes))
		}
		switch {
		case c == '"' && slashes%2 == 0 && quoted && text[1] == '"':
			word.WriteByte('"')
			text = text[1:]
		case c == '"' && slashes%2 == 0:
			inWord, quoted = true, !quoted
		case quoted || c != ' ' && c != '\t' && c != '\n':
			word.WriteByte(c)
			inWord = true
		case inWord:
			words, inWord = append(words, word.String()), false
			word.Reset()
		}
	}
	return words, !quoted
}
