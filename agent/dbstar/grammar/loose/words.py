"""English that says nothing of which rows are meant, or of what to do with them."""

from dbstar_profiling.words import stems, word_set

PAUSES = frozenset(",.;:!?-–—()")
STOPS = frozenset(".;!?")
DETERMINERS = word_set("the a an our my your this that these those")
BE = word_set("is are was were be been being 's am get got gets")
PREPOSITIONS = word_set(
    "in on at to of for from with into via through during about as among within regarding"
)
RELATIVES = word_set("with that who whose which where having")

GLUE = DETERMINERS | BE | PREPOSITIONS
GLUE |= word_set(
    """i me we us you it its they them their he she his her itself ourselves there here ours do does did
    doing done have has had having let lets what whats how where which who whom whose whether and but so
    then also too just only all any ever yet one ones alone wise far together something anything
    everything somebody someone anyone anybody anywhere please pls plz thanks thank thx cheers kindly hi
    hey hello ok okay sorry yeah yes yep btw fyi asap actually basically simply exactly precisely quickly
    briefly altogether overall combined specifically anyway roughly approximately historically
    collectively ideally preferably hopefully perhaps maybe honestly literally essentially urgently
    separately individually apiece purely solely merely strictly respectively exact precise lifetime
    entire whole respective corresponding"""
)
# Before a number these make it exact, and after a verb those say how it was done.
LIMITERS = word_set("exactly precisely only just merely strictly solely roughly approximately about")
MANNERS = word_set("alone together separately individually quickly urgently briefly")
# These only ask: `could you`, but not `what could revenue be`.
MODALS = word_set("can could would shall")
SPEAKERS = word_set("i we you it that someone somebody")

# These are said of the asking, and never of the rows: `I'm interested`, but not `how many are interested`.
COURTESIES = word_set(
    """curious interested keen able possible fine enough great good nice helpful handy useful grateful
    sure right well quick simple plain straight straightforward cool perfect brilliant lovely appreciated
    like"""
)

# A particle makes a new verb: to `work out` is harmless, and to `write off` is not.
PARTICLES = {
    "out": stems(
        "work figure find break broke broken split pull dig pick lay spell smooth pay paid turn pan come came"
    ),
    "off": stems("kick finish round start"),
    "back": stems("go going look think cast wind roll step"),
    "up": stems(
        """add sum tot total count tally pull look bring make made end build built rack chalk notch pick
        draw set line stack tie run ran come came roll split break divide clock put dig open"""
    ),
    "down": stems("break broke broken split drill narrow boil slice cut filter"),
}

# Compared by their stems. These ask, or say how things stand, so no row is picked out by them.
VERBS = stems(
    """show tell give gave find look see saw know knew want need ask wonder remind pull fetch grab bring
    run ran take took taken calculate compute work figure count tally tot add sum identify provide
    summarise summarize express state put lay graph draw walk trace understand help try get getting go
    going went gone come came coming make made making keep kept say said mean think guess suppose assume
    consider note bear remember using love appreciate hope care focus stick break broke broken split slice
    cut divide group distribute spread allocate arrange stand stood sit sat lie fall fell belong hold held
    live represent constitute account amount land end last tie base locate exist happen occur perform fare
    shape turn smooth build built seem appear flow originate stem derive attribute contribute comprise
    form span reach hit wind wound segment bucket categorise categorize classify organise organize
    partition pan stack matter bother retrieve recap reveal visualise visualize illustrate outline
    describe quantify determine dig dug crunch"""
)

# Of those, only these say nothing of the things counted: `how many orders came in`, but not `were split`.
OF_ROWS = stems(
    """come came coming go going went gone get getting make made take took taken bring run ran stand stood
    sit sat lie fall fell belong hold held live represent constitute account amount land base locate exist
    happen occur appear flow originate stem derive contribute comprise form look see saw work"""
)
# After one of these, `through` belongs to the verb.
PASSING = word_set("me us come comes came coming go goes went gone going put run ran got get flowed moved")
TALLYING = stems("add count tally end finish rack")
CUTS = stems(
    """break broke broken split slice cut divide group distribute spread segment bucket categorise categorize
    classify partition stack add sum end build built show"""
)

# These ask for something only as a command. Said of the rows, as in `did we return`, they pick some out.
COMMANDS = stems(
    """query extract produce generate create draft compile assemble gather collect supply hand fire shoot
    ping print output return write paste pop throw set line rewind detail measure size establish discover
    learn hear verify examine inspect analyse analyze assess evaluate gauge judge pick choose select
    highlight spot point recall mention quote start begin imagine picture send share review report present
    request check confirm prepare finish track follow view display plot chart list name use separate"""
)

# These are harmless after `the` or `our`, and apart from any name: `the business`, not `business customers`.
OCCASIONS = stems(
    """board pack deck slide presentation meeting report review update newsletter memo briefing call audit
    forum offsite agenda email"""
)
NOUNS = OCCASIONS | stems(
    """summary overview snapshot dashboard spreadsheet sheet boss ceo cfo coo cto leadership management
    exec executive auditor investor director colleague company business group firm organisation
    organization chain network portfolio estate operation book record file system database warehouse data
    question answer result picture view sense idea read look feel favour favor moment mind course basis
    stakeholder shareholder chair chairman president vp owner standup retro packet paper pitch document
    doc note briefing post press release planning exercise analysis reference context sanity check recap
    rundown readout scorecard tracker story thing way table chart graph list line row figure number
    headline position point period time term"""
)

FORMS = stems("table chart graph list spreadsheet sheet summary report snapshot number figure line")
STRETCHES = stems("time period term point group line list chain network")
WHOLES = stems("book record file system database data table company business firm organisation organization")

# These may also follow a name, and need no article: `revenue figures`, `names only`.
HEADS = stems("figure number data breakdown split name result performance terms money mind")

# "How busy were we" only leads up to the figure that is then named.
DEGREES = word_set("busy big large high low good bad strong healthy sticky loyal popular active valuable")

REQUESTS = word_set("wants want needs need asked asks asking requested requests wondering wonders like")

# A remark with one of these may be an instruction about the rows.
POINTED = word_set(
    """not no never none nor without except excluding exclude ignore ignoring omit skip drop remove leave
    only just but unless if when whether include including count counts counted mean means meant define
    defined definition treat consider assume use using care interested focus focusing looking want need
    like prefer restrict limit filter must should net gross adjust adjusted convert converted is are 's
    why forecasting predicting projecting explaining investigating"""
)
