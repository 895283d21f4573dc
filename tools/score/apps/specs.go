package apps

import (
	"context"
	"fmt"
	"strings"

	"github.com/chokepoint/chokepoint/internal/proc"
	"github.com/chokepoint/chokepoint/tools/score/subject"
)

// Described is an application that serves its own OpenAPI file.
type Described struct {
	Name, SpecPath string
	// Params are real keys of its content, as a user would give them to `import`.
	Params []string

	app   *application
	token func(context.Context, *site) (string, error)
}

// WithSpecs lists the applications that describe themselves.
func WithSpecs() []Described {
	return []Described{
		{Name: "gitea", SpecPath: "/swagger.v1.json", app: gitea, token: giteaToken,
			Params: []string{"owner=team", "username=team", "repo=repo-{{int 1 50}}", "issues_index={{int 1 100}}"}},
		{Name: "prefect", SpecPath: "/api/openapi.json", app: prefect, Params: []string{"id_or_name=limit-{{int 1 100}}"}},
	}
}

// Obstacle says why it cannot be served; empty if it can.
func (d Described) Obstacle() string { return Case{app: d.app}.Obstacle() }

// Serve runs the application for as long as use does. Token is empty if it asks for none.
func (d Described) Serve(ctx context.Context, place subject.Place, use func(target, token string) error) (err error) {
	s, err := newSite(place)
	if err != nil {
		return err
	}
	defer func() {
		if stopped := s.stop(); err == nil {
			err = stopped
		}
	}()
	if err := s.install(ctx, d.app); err != nil {
		return err
	}
	target, err := d.app.serve(ctx, s, deployment{processes: 1})
	token := ""
	if err == nil && d.token != nil {
		token, err = d.token(ctx, s)
	}
	if err != nil {
		return err
	}
	return use(target, token)
}

func giteaToken(ctx context.Context, s *site) (string, error) {
	var token strings.Builder
	var output proc.Tail
	c := giteaCommand(s, "admin", "user", "generate-access-token", "--username", "team", "--scopes", "all", "--raw")
	c.Stdout, c.Stderr = &token, &output
	if err := proc.Run(ctx, c); err != nil {
		return "", fmt.Errorf("make a token: %w%s", err, &output)
	}
	return strings.TrimSpace(token.String()), nil
}
