package anatomy

import "hash/maphash"

// AtRest reports whether the connection is between transactions, with every
// request answered and neither side in the middle of a message.
func (s *Session) AtRest() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	_, asking := s.requests.framer.Partial()
	_, answering := s.replies.framer.Partial()
	return s.replies.idle && !asking && !answering && s.pending.empty() && !s.pending.overflowed
}

// Prepared returns a look-up of the normalized texts of the named statements,
// as they are now. It leaves out a name that has stood for two texts, since the
// server may have refused the second.
func (s *Session) Prepared() func(name []byte) (text string, known bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	texts := make(map[uint64]string, len(s.requests.prepared))
	for name, p := range s.requests.prepared {
		if !p.doubtful {
			texts[name] = p.statement.text
		}
	}
	return func(name []byte) (string, bool) {
		text, known := texts[maphash.Bytes(s.analysis.salt, name)]
		return text, known && len(name) > 0
	}
}
