package wire

import "encoding/json"

// User is a person, a bot or an organization.
type User struct {
	Login      string `json:"login"`
	ID         int64  `json:"id"`
	NodeID     string `json:"node_id"`
	AvatarURL  string `json:"avatar_url"`
	GravatarID string `json:"gravatar_id"`
	HTMLURL    string `json:"html_url"`
	Type       string `json:"type"`
	SiteAdmin  bool   `json:"site_admin"`
	UserLinks
}

// UserLinks are the API addresses under a user.
type UserLinks struct {
	URL            string `json:"url"`
	Followers      string `json:"followers_url" link:"/followers"`
	Following      string `json:"following_url" link:"/following{/other_user}"`
	Gists          string `json:"gists_url" link:"/gists{/gist_id}"`
	Starred        string `json:"starred_url" link:"/starred{/owner}{/repo}"`
	Subscriptions  string `json:"subscriptions_url" link:"/subscriptions"`
	Organizations  string `json:"organizations_url" link:"/orgs"`
	Repos          string `json:"repos_url" link:"/repos"`
	Events         string `json:"events_url" link:"/events{/privacy}"`
	ReceivedEvents string `json:"received_events_url" link:"/received_events"`
}

// Profile is a user fetched by name.
type Profile struct {
	User
	ViewType    string `json:"user_view_type"`
	Name        Null   `json:"name"`
	Company     Null   `json:"company"`
	Blog        Null   `json:"blog"`
	Location    Null   `json:"location"`
	Email       Null   `json:"email"`
	Hireable    Null   `json:"hireable"`
	Bio         Null   `json:"bio"`
	PublicRepos int    `json:"public_repos"`
	PublicGists int    `json:"public_gists"`
	Followers   int    `json:"followers"`
	Following   int    `json:"following"`
	CreatedAt   Time   `json:"created_at"`
	UpdatedAt   Time   `json:"updated_at"`
}

// Permission is what a user may do in a repository.
type Permission struct {
	Permission string       `json:"permission"`
	RoleName   string       `json:"role_name"`
	User       Collaborator `json:"user"`
}

// Collaborator is a user with a role.
type Collaborator struct {
	User
	RoleName string `json:"role_name"`
}

// App is a GitHub App.
type App struct {
	ID          int64             `json:"id"`
	Slug        string            `json:"slug"`
	NodeID      string            `json:"node_id"`
	Owner       User              `json:"owner"`
	Name        string            `json:"name"`
	Description Null              `json:"description"`
	ExternalURL string            `json:"external_url"`
	HTMLURL     string            `json:"html_url"`
	CreatedAt   Time              `json:"created_at"`
	UpdatedAt   Time              `json:"updated_at"`
	Permissions map[string]string `json:"permissions"`
	Events      []string          `json:"events"`
}

// Account owns an installation. The description requires it to be a user and an enterprise at once.
type Account struct {
	User
	Name      string `json:"name"`
	Slug      string `json:"slug"`
	CreatedAt Null   `json:"created_at"`
	UpdatedAt Null   `json:"updated_at"`
}

// Installation is an App installed on an account.
type Installation struct {
	ID                  int64             `json:"id"`
	Account             Account           `json:"account"`
	RepositorySelection string            `json:"repository_selection"`
	AccessTokensURL     string            `json:"access_tokens_url"`
	RepositoriesURL     string            `json:"repositories_url"`
	HTMLURL             string            `json:"html_url"`
	AppID               int64             `json:"app_id"`
	AppSlug             string            `json:"app_slug"`
	TargetID            int64             `json:"target_id"`
	TargetType          string            `json:"target_type"`
	Permissions         map[string]string `json:"permissions"`
	Events              []string          `json:"events"`
	CreatedAt           Time              `json:"created_at"`
	UpdatedAt           Time              `json:"updated_at"`
	SingleFileName      Null              `json:"single_file_name"`
	SuspendedBy         *User             `json:"suspended_by"`
	SuspendedAt         Time              `json:"suspended_at"`
}

// Token is a new installation token.
type Token struct {
	Token               string            `json:"token"`
	ExpiresAt           Time              `json:"expires_at"`
	Permissions         map[string]string `json:"permissions"`
	RepositorySelection string            `json:"repository_selection"`
	Repositories        []Repository      `json:"repositories,omitempty"`
}

// Delivery is an entry of the App's webhook log. Request and Response are set only when one entry is fetched.
type Delivery struct {
	ID             int64                             `json:"id"`
	GUID           string                            `json:"guid"`
	DeliveredAt    Time                              `json:"delivered_at"`
	Redelivery     bool                              `json:"redelivery"`
	Duration       float64                           `json:"duration"`
	Status         string                            `json:"status"`
	StatusCode     int                               `json:"status_code"`
	Event          string                            `json:"event"`
	Action         Text                              `json:"action"`
	InstallationID int64                             `json:"installation_id"`
	RepositoryID   *int64                            `json:"repository_id"`
	Request        *DeliveryMessage[json.RawMessage] `json:"request,omitempty"`
	Response       *DeliveryMessage[Text]            `json:"response,omitempty"`
}

// DeliveryMessage is one direction of a delivery.
type DeliveryMessage[T any] struct {
	Headers map[string]string `json:"headers"`
	Payload T                 `json:"payload"`
}
