package markdown

import (
	"slices"
	"strings"
)

// annotations are names that code writes after an @, and that no bot answers to. Nothing in its spelling tells a bot's
// name from one of these, and new bots keep coming, so it is the harmless names that are listed.
var annotations = strings.Fields(`
	Override Deprecated SuppressWarnings FunctionalInterface SafeVarargs Nullable NonNull Nonnull NotNull NotBlank Valid
	Test ParameterizedTest Before After BeforeEach AfterEach BeforeAll AfterAll Disabled DisplayName Nested ExtendWith
	Mock InjectMocks Inject Autowired Bean Component Configuration Service Repository Controller RestController
	Transactional Value Entity Table Column Id Data Getter Setter Builder JsonProperty JsonIgnore SpringBootTest
	RequestMapping GetMapping PostMapping RequestBody RequestParam PathVariable VisibleForTesting
	JvmStatic JvmField Suppress Composable Serializable Injectable Input Output NgModule Module
	MainActor State Binding Published Sendable objc escaping available testable override
	property staticmethod classmethod abstractmethod dataclass cached_property lru_cache wraps contextmanager overload
	pytest functools contextlib dataclasses typing unittest mock patch app router
	param return returns throws type typedef template var see link code since deprecated example internal inheritDoc brief
	ts-ignore ts-expect-error ts-nocheck media import keyframes font-face supports layer container apply use include mixin
	spec doc moduledoc impl echo latest`)

// isAnnotation reports whether what follows an @ is one of the annotations, or a member of one, as in pytest.fixture.
func isAnnotation(name string) bool {
	first, _, _ := strings.Cut(name, ".")
	return slices.Contains(annotations, first)
}
