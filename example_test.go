package upgradekit_test

import (
	"errors"
	"fmt"

	"github.com/upgradekit/upgradekit"
)

func ExampleRefuse() {
	errFrozen := errors.New("change freeze")
	err := upgradekit.Refuse("ChangeFreeze", "%w until %s", errFrozen, "Monday")

	fmt.Println(err)
	fmt.Println(upgradekit.Reason(err), errors.Is(err, errFrozen))
	// Output:
	// change freeze until Monday
	// ChangeFreeze true
}

func ExampleReason() {
	refusal := upgradekit.Refuse("BackupMissing", "no backup since the last upgrade")

	fmt.Println(upgradekit.Reason(fmt.Errorf("reconcile: %w", refusal)))
	fmt.Println(upgradekit.Reason(errors.New("disk full")))
	// Output:
	// BackupMissing
	// Failed
}
