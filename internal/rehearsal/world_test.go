package rehearsal

import (
	"net"
	"testing"
)

func TestAPortIsClaimedOnceAndStaysFreeForItsServer(t *testing.T) {
	claimed := map[string]bool{}
	for range 500 { // left to chance, about ten would come twice
		claim, err := claimPort()
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { claim.Close() })
		address := claim.LocalAddr().String()
		if claimed[address] {
			t.Fatalf("%s was given out twice", address)
		}
		claimed[address] = true
	}
	for address := range claimed {
		listener, err := net.Listen("tcp", address)
		if err != nil {
			t.Fatal(err)
		}
		listener.Close()
	}
}
