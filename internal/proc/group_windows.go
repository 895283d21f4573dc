package proc

import (
	"os/exec"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/windows"
)

// group is a job object. Windows ends a job's processes when its last handle
// closes, which makes a watchdog needless.
type group struct {
	job windows.Handle
	pid uint32
}

func shellCommand(line string) *exec.Cmd {
	cmd := exec.Command("cmd.exe")
	cmd.SysProcAttr = &syscall.SysProcAttr{CmdLine: `cmd.exe /S /C "` + line + `"`}
	return cmd
}

func startGroup(cmd *exec.Cmd, _ Command) (*group, error) {
	job, err := windows.CreateJobObject(nil, nil)
	if err != nil {
		return nil, err
	}
	if cmd.SysProcAttr == nil {
		cmd.SysProcAttr = &syscall.SysProcAttr{}
	}
	cmd.SysProcAttr.CreationFlags = windows.CREATE_NEW_PROCESS_GROUP
	g := &group{job: job}
	if err = g.limit(windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE); err == nil {
		err = cmd.Start()
	}
	if err != nil {
		g.release()
		return nil, err
	}
	g.pid = uint32(cmd.Process.Pid)
	// Joining fails only for a child that has already exited.
	if process, err := windows.OpenProcess(windows.PROCESS_SET_QUOTA|windows.PROCESS_TERMINATE, false, g.pid); err == nil {
		_ = windows.AssignProcessToJobObject(job, process)
		_ = windows.CloseHandle(process)
	}
	return g, nil
}

func (g *group) limit(flags uint32) error {
	var info windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION
	info.BasicLimitInformation.LimitFlags = flags
	_, err := windows.SetInformationJobObject(g.job, windows.JobObjectExtendedLimitInformation,
		uintptr(unsafe.Pointer(&info)), uint32(unsafe.Sizeof(info)))
	return err
}

func (g *group) end(grace time.Duration, leaderExited <-chan struct{}) {
	select {
	case <-leaderExited:
	default:
		_ = windows.GenerateConsoleCtrlEvent(windows.CTRL_BREAK_EVENT, g.pid)
		select {
		case <-leaderExited:
		case <-time.After(grace):
		}
	}
	_ = windows.TerminateJobObject(g.job, 1)
}

func (g *group) release() {
	_ = g.limit(0)
	_ = windows.CloseHandle(g.job)
}

// guardDir does nothing here: a killed program's folder is left to the
// system's own clean-up of temporary files.
func guardDir(string) (release func(), err error) { return func() {}, nil }
