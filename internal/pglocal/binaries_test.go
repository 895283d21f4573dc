//go:build unix

package pglocal

import (
	"strings"
	"testing"
)

func TestAChosenFolderWithoutAServerIsAnError(t *testing.T) {
	dir := t.TempDir()
	t.Setenv(binVariable, dir)
	if _, err := Start(t.Context(), Options{}); err == nil || !strings.Contains(err.Error(), dir) || !strings.Contains(err.Error(), binVariable) {
		t.Errorf("got %v", err)
	}
}

func TestABadSettingIsReportedWithTheServersWords(t *testing.T) {
	t.Parallel()
	if _, err := Start(t.Context(), Options{Settings: map[string]string{"shared_buffers": "plenty"}}); err == nil || !strings.Contains(err.Error(), `"plenty"`) {
		t.Errorf("got %v", err)
	}
}
