package rehearsal

type memory struct{}
