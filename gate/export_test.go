package gate

// Keys returns how many keys g remembers.
func Keys(g *Gate) int {
	g.mu.Lock()
	defer g.mu.Unlock()
	return len(g.shares)
}
