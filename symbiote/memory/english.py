"""English words that say little about a topic, and the irregular forms that a stemmer misses."""

_STOP = """a about above after again against all also am an and any are aren as at be because been before being below
between both but by can cannot could couldn d did didn do does doesn doing don down during each else ever few for from
further had hadn has hasn have haven having he her here hers herself him himself his how i if in into is isn it its
itself just ll m may me might mine more most much must my myself no nor not now of off on once only or other
our ours
ourselves out over own re s same shall she should shouldn so some such t than that the their theirs them themselves
then there these they this those through to too under until up us ve very was wasn we were weren what when where which
while who whom whose why will with would wouldn you your yours yourself"""

_SMALL_TALK = """afternoon ah alright amazing anything anyway awesome bye cheers cool evening everything fine get glad
good goodbye great haha hello hey hi hmm know let lol morning nice night noted nothing oh ok okay perfect please really
right something sorry sound sure tell thank thanks thing understood welcome well wow yeah yep yes"""

_COMMON = """actually already always another answer around ask away back bad best better big bit call case change check
come day done end enough even every explain fact far feel find first give go happen hard hear help high hope idea keep
kind last late later least like likely little live long look lot love make many maybe mean mention mind moment name need
never new next number often old one part people place pretty put question quick quite recently remember remind say see
seem short show small someone soon start still stuff take talk think time today together tomorrow tonight try two type
use want way week weekend wonder work world write year yesterday yet"""

_IRREGULAR = """become:became begin:began,begun break:broke,broken bring:brought build:built buy:bought catch:caught
child:children choose:chose,chosen come:came draw:drew,drawn drink:drank,drunk drive:drove,driven eat:ate,eaten
fall:fell,fallen feel:felt fight:fought find:found fly:flew,flown foot:feet forget:forgot,forgotten get:got,gotten
give:gave,given go:went,gone,goes grow:grew,grown hear:heard hide:hid,hidden hold:held keep:kept know:knew,known
lend:lent lose:lost make:made man:men mean:meant meet:met pay:paid ride:rode,ridden run:ran say:said see:saw,seen
sell:sold send:sent sing:sang,sung sit:sat sleep:slept speak:spoke,spoken spend:spent stand:stood steal:stole,stolen
swim:swam take:took,taken teach:taught tell:told think:thought throw:threw,thrown tooth:teeth wake:woke wear:wore,worn
win:won woman:women write:wrote,written favorite:favourite,fave,fav color:colour mother:mom,mum father:dad"""

STOP = frozenset(_STOP.split())
SMALL_TALK = _SMALL_TALK.split()
COMMON = _COMMON.split()
BASE_FORM = {form: base for base, forms in (row.split(":") for row in _IRREGULAR.split()) for form in forms.split(",")}
