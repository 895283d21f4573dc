package capture

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// command is the words of one command, and the line where it starts.
type command struct {
	line  int
	words []string
}

// bashSplitter knows a POSIX shell's quoting and refuses the rest of its
// grammar. A full parser would recurse without bound on what is refused anyway,
// and none joins the UTF-16 pairs that browsers write in $'…'.
type bashSplitter struct {
	rest     string
	word     strings.Builder
	inWord   bool
	current  command
	commands []command
}

func splitBash(text string) ([]command, error) {
	s := &bashSplitter{rest: text}
	for line := 1; s.rest != ""; {
		before := s.rest
		if !s.inWord && s.current.words == nil {
			s.current.line = line
		}
		if err := s.step(); err != nil {
			return nil, fmt.Errorf("line %d: %w", line, err)
		}
		line += strings.Count(before[:len(before)-len(s.rest)], "\n")
	}
	s.endCommand()
	return s.commands, nil
}

func (s *bashSplitter) skip(prefix string) (found bool) {
	s.rest, found = strings.CutPrefix(s.rest, prefix)
	return found
}

func (s *bashSplitter) endWord() {
	if s.inWord {
		s.current.words = append(s.current.words, s.word.String())
	}
	s.word.Reset()
	s.inWord = false
}

func (s *bashSplitter) endCommand() {
	if s.endWord(); s.current.words != nil {
		s.commands = append(s.commands, s.current)
	}
	s.current = command{}
}

var errOpenQuote = errors.New("a quote is never closed: the command was cut short, so copy it again")

func (s *bashSplitter) step() error {
	// Editors and chat windows leave spaces after the backslash that joins lines.
	if after := strings.TrimLeft(s.rest[1:min(len(s.rest), 80)], " \t"); s.rest[0] == '\\' && (after == "" || after[0] == '\n') {
		_, s.rest, _ = strings.Cut(s.rest, "\n")
		return nil
	}
	switch {
	case s.skip(" "), s.skip("\t"), s.skip("\u00a0"):
		s.endWord()
	case s.skip("\n"), s.skip(";"), s.skip("&&"), s.skip("&\n"):
		s.endCommand()
	case !s.inWord && s.skip("#"):
		_, s.rest, _ = strings.Cut(s.rest, "\n")
		s.endCommand()
	case s.skip("$'"):
		return s.escaped()
	case s.skip("'"):
		quoted, rest, closed := strings.Cut(s.rest, "'")
		if !closed {
			return errOpenQuote
		}
		s.word.WriteString(quoted)
		s.rest, s.inWord = rest, true
	case s.skip(`"`):
		return s.doubleQuoted()
	case s.skip(`\`):
		s.copyByte()
	case !s.inWord && (s.skip("‘") || s.skip("“")):
		return errors.New("a word processor has curled the quotes: copy the command again, as plain text")
	case strings.IndexByte("|<>&()", s.rest[0]) >= 0:
		return refuseOperator(s.rest[0])
	default:
		if err := refuseExpansion(s.rest); err != nil {
			return err
		}
		s.copyByte()
	}
	return nil
}

func (s *bashSplitter) copyByte() {
	s.word.WriteByte(s.rest[0])
	s.rest, s.inWord = s.rest[1:], true
}

func refuseOperator(operator byte) error {
	switch operator {
	case '|':
		return errors.New("a pipe (|) is not run: keep only the curl command")
	case '<', '>':
		return fmt.Errorf("a redirection (%c) is not run: keep only the curl command", operator)
	}
	return fmt.Errorf("an unquoted %c means something to a shell: put quotes around the URL or the value", operator)
}

var shellVariable = regexp.MustCompile(`^\$\{?[A-Za-z_]\w{0,2}`)

func refuseExpansion(text string) error {
	switch {
	case text[0] == '`':
		return errors.New("a command in backticks (`…`) is not run: put its output in its place")
	case strings.HasPrefix(text, "$("):
		return errors.New("a command substitution, $(…), is not run: put its output in its place")
	case text[0] == '$' && shellVariable.MatchString(text):
		return errors.New("a shell variable ($NAME) is not read: put any value in its place, or single quotes around a literal $")
	}
	return nil
}

func (s *bashSplitter) doubleQuoted() error {
	for s.inWord = true; !s.skip(`"`); {
		switch {
		case s.rest == "":
			return errOpenQuote
		case s.skip("\\\n"):
			continue
		case len(s.rest) > 1 && s.rest[0] == '\\' && strings.IndexByte("\"\\$`", s.rest[1]) >= 0:
			s.rest = s.rest[1:]
		default:
			if err := refuseExpansion(s.rest); err != nil {
				return err
			}
		}
		s.copyByte()
	}
	return nil
}

// escaped reads the inside of $'…'.
func (s *bashSplitter) escaped() error {
	const letters, meanings = `abefnrtv\'"?`, "\a\b\x1b\f\n\r\t\v\\'\"?"
	for s.inWord = true; !s.skip("'"); {
		if len(s.rest) < 2 {
			return errOpenQuote
		}
		if s.rest[0] != '\\' {
			s.copyByte()
		} else if i := strings.IndexByte(letters, s.rest[1]); i >= 0 {
			s.word.WriteByte(meanings[i])
			s.rest = s.rest[2:]
		} else if code, ok := s.number(`\x`, 16, 2); ok {
			s.word.WriteByte(byte(code))
		} else if code, ok := s.number(`\`, 8, 3); ok {
			s.word.WriteByte(byte(code))
		} else if code, ok := s.number(`\u`, 16, 4); ok {
			if utf16.IsSurrogate(code) {
				low, _ := s.number(`\u`, 16, 4)
				code = utf16.DecodeRune(code, low)
			}
			s.word.WriteRune(code)
		} else if code, ok := s.number(`\U`, 16, 8); ok {
			s.word.WriteRune(code)
		} else {
			s.copyByte()
		}
	}
	return nil
}

// number reads a prefix and as many digits as there are, up to maxDigits.
func (s *bashSplitter) number(prefix string, base, maxDigits int) (rune, bool) {
	digits, ok := strings.CutPrefix(s.rest, prefix)
	for n := min(maxDigits, len(digits)); ok && n > 0; n-- {
		if code, err := strconv.ParseUint(digits[:n], base, 32); err == nil {
			s.rest = digits[n:]
			return rune(min(code, utf8.MaxRune+1)), true
		}
	}
	return 0, false
}
