package job

// Instructions returns the request's title and all that maintainers have told the agent since.
func (t *Thread) Instructions() []string {
	said := []string{t.Request.Title, t.Request.Instruction}
	for _, followUp := range t.FollowUps {
		said = append(said, followUp.Text)
	}
	return said
}
