package main

func Example() {
	main()
	// Output: Waiting 2 of 3 voters are live, and 2 must stay so
}
