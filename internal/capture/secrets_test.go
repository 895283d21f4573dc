package capture

import (
	"strings"
	"testing"
)

func TestATokenGoesAndTheRestOfItsURLStays(t *testing.T) {
	for text, want := range map[string]string{
		"/a;jsessionid=hunter2/b?page=2": "/a;jsessionid=${JSESSIONID}/b?page=2",
		"/a;v=1?token=hunter2&page=2":    "/a;v=1?token=${TOKEN}&page=2",
		"/a?pass=hunter2;x&passenger=2":  "/a?pass=${PASS}&passenger=2",
		"/a?next=%2Fb%3Ftoken%3Dhunter2": "/a?next=${NEXT}",
		"/a?next=%2Fb%3Fpage%3D2":        "/a?next=%2Fb%3Fpage%3D2",
	} {
		if got := new(variables).text(text); got != want {
			t.Errorf("%s became %s, want %s", text, got, want)
		}
	}
}

func TestAHeaderWithoutQuotesIsRefusedUnseen(t *testing.T) {
	_, err := Import(strings.NewReader("curl http://shop.test -H Authorization: Bearer hunter2"), Options{})
	if err == nil || !strings.Contains(err.Error(), "put quotes") || strings.Contains(err.Error(), "hunter2") {
		t.Errorf("err = %v", err)
	}
}
