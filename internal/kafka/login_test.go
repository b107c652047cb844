package kafka

import (
	"testing"
	"time"

	"github.com/headwater/headwater/internal/testkit/bubble"
)

func TestOnlyCredentialsThatNeverWorkedOrStayRefusedAreFatal(t *testing.T) {
	bubble.Test(t, func(t *testing.T) {
		c := Config{Logins: new(Logins)}
		if !c.Fatal(ErrUnauthenticated) {
			t.Error("they never worked")
		}
		c.Logins.Worked()
		for _, seconds := range []int{50, 50, 70} {
			time.Sleep(time.Minute)
			for i := range seconds {
				if time.Sleep(time.Second); c.Fatal(ErrUnauthenticated) != (i > 60) {
					t.Fatalf("wrong after %d s", i)
				}
			}
		}
	})
}
