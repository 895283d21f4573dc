package capture

import (
	"strings"
	"testing"
)

func TestAHeaderWithoutQuotesIsRefusedUnseen(t *testing.T) {
	_, err := Import(strings.NewReader("curl http://shop.test -H Authorization: Bearer hunter2"), Options{})
	if err == nil || !strings.Contains(err.Error(), "put quotes") || strings.Contains(err.Error(), "hunter2") {
		t.Errorf("err = %v", err)
	}
}
