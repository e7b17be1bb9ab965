// Package workflowtest proves a workflow in a unit test. [Check] tries every order of steps,
// crashes, the user's edits and pods coming back, against a small model of your product.
package workflowtest
