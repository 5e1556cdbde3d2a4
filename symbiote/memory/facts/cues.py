"""The words by which a lasting fact is told from other talk. All are matched against lower-case text."""

from symbiote.memory.cue import Cue

_KIN = """wife|husband|partner|spouse|fianc\\w+|[a-z]+friend|sons?|daughters?|kids?|child|children|baby|twins|mother|mum
|mom|father|dad|parents|sisters?|brothers?|grand\\w+|dogs?|cats?|puppy""".replace("\n", "")

LEAD_IN = Cue(
    """and but also so oh ok okay well hi hey hello btw fyi by_the_way actually anyway just_so_you_know please yes
    thanks note big_news good_news honestly""",
    before="^(?:",
    after=r"\b[\s,:!-]*)+",
)
SELF = Cue(
    r"""i im ive we ^my ^our [,:]_my [,:]_our (?:my|our)_(?:[\w'-]+_){1,4}(?:is|are|has|have) allergic (?:to|for)_me[,:]
    (?:makes?|gives?|bores?|scares?)_me not_for_me not_my_thing ^not_a_fan ^can't_stand"""
)
SELF_ABROAD = Cue(
    """ich mein[e]? wir unsere? je j'\\w+ mon mes nous notre yo soy tengo vivo trabajo prefiero odio mis? me_llamo
    me_gustan? somos vivimos nos_mudamos sono abito mi[oa] preferisco eu sou moro tenho meu minha gosto ik mijn wij
    jag jeg jestem mam mieszkam mój moja jsem olen ben_\\w+[iıuü]m benim \\w+yorum saya aku tôi
    я меня мне мы мо[йяие] живу мене мій είμαι έχω μένω μου أنا عندي لدي اسمي אני שלי""",
    anywhere="我 私は 私の 僕 アレルギー 住んで 저는 나는 제_ 알레르기 मैं मुझे मेर[ाी] ฉัน ผม",
)
ASKS = Cue(
    """what whats which who where why how when_(?:is|do|does|did|will|should|can) is are am_i do_(?:i|you|we) does did
    can could would should will shall any""",
    before="^",
    after=r"(?![\w'])(?<!can't)",
    anywhere=r"[?？؟]\W*$ ^¿ ^what's 吗\W*$ ですか\W*$",
)
REQUEST = Cue(
    """find tell show give write draft make suggest recommend help explain list send read open run check search look
    fetch set remind create add delete remove book translate summari[sz]e plan fix let let's put get save forget say
    schedule cancel update try pretend imagine suppose assume if thank sorry_to""",
    before="^",
    after=r"(?![\w'])",
)
PASSING = Cue(
    r"""(?:i|we)(?:'m|m|_am|'re|_are)_(?:\w+ly_|just_|also_|still_)?(?:looking|planning|trying|going|visiting|travell?ing
        |thinking|considering|hoping|wondering|searching|heading|getting|seeing|asking|hosting|attending|preparing
        |shopping|redecorating|renovating|feeling|having|taking|curious|not_sure|sorry|back|here|done|ready|tired|bored
        |hungry|fine|in_the_market|in_need|interested_in_\w+ing|about_to|on_my_way)
    (?:i|we)_(?:just_|really_|also_)?(?:need|want|wanted|wonder|think|guess|hope|see|mean|said|asked|tried|agree
        |understand|will(?!_(?:only|not|never|always))|might|plan|have_a_question|have_to|got_it|don't_know|don't_understand|don't_see)
    (?:i|we)(?:'ll|'d_(?:like|love)|_would_(?:like|love)|'ve_been_(?:thinking|looking|wanting))
    i_(?:like|love)_(?:it|that|this|you)\W*$ my_(?:bad|question|mistake)
    ich_(?:brauche|suche|möchte|will) je_(?:cherche|veux|voudrais) я_(?:хочу|ищу)""".replace("\n        ", ""),
    anywhere="我想 我要 帮我 给我",
)
FLEETING = Cue("today tonight yesterday tomorrow right_now this_(?:morning|afternoon|evening) last_night")
ORDER = Cue(
    r"""^always ^never(?!_mind) from_now_on in_(?:the_)?future, going_forward ^call_me(?!_(?:at|back|when|in|on|a)\b)
    ^remember(?!_to|_when) ^keep_in_mind don'?t_ever
    ^(?:no|nothing|not|don'?t|do_not)\b.{0,50}_(?:before|after|on_\w+days)
    ^(?:do_not|don'?t|stop)_(?:use|using|call|calling|suggest|suggesting) ^only_(?:use|suggest|recommend)
    ^(?:answer|reply|respond)_in ^keep_(?:your_)?(?:answers|replies) ^whenever ^when_i_(?:say|ask)
    ^immer ^nie(?:mals)? ab_jetzt ^nenn_mich ^jamais ^toujours désormais appelle-moi ^nunca ^siempre ^sempre llámame
    ^всегда ^никогда зови_меня""",
    anywhere="^永远 ^以后 叫我",
)
CHANGE = Cue(
    """no_longer any_?more moved (?:am|'m|are|'re)_moving switched changed quit stopped gave_up retired married divorced
    broke_up split_up new_(?:job|address|number|name) these_days (?<!right_)now instead died passed_away
    umgezogen gezogen nicht_mehr déménagé mud(?:é|amos|ei) ya_no trasferit[oia] verhuisd переехал[аи]? больше_не""",
    anywhere="搬 引っ越 이사",
)
CORRECTION = Cue(
    r"""sorry\W+(?:no|i_meant?|it's|make_that|the|not) no\W+(?:wait|sorry|i_meant|it's|make_that)
    no,_the oops correction
    actually\W+(?:no|it's|it_is|make|the) i_meant make_that scratch_that wait\W+no nein\W+ich_meinte ich_meinte
    pardon\W+non perdón\W+no нет\W+то_есть""",
    before="^",
)
LIKING = Cue(
    r"""prefer\w* like dislike\w* love hate\w* enjoy avoid\w* refuse avers\w+ favou?rite fan can'?t cannot don'?t do_not
    won'?t will_not never always only usually every (?:i'm|im|i_am|we're|we_are)_(?:an?|not)
    (?:i|we)_(?:have|own|speak)"""
)
PASSWORD = Cue(
    r"""pass(?:word|code|phrase|wort)s? pw pwd pins? kennwort geheimzahl mot_de_passe contraseña senha wachtwoord hasło
    lösenord şifre\w* парол\w+ пин""",
    anywhere=r"密码 密碼 パスワード 暗証 비밀번호 पासवर्ड كلمة_(?:السر|المرور) סיסמ",
)
CODE = Cue(
    r"""(?:\w*codes?|combination|combo|secret|token|key|\w*lock|alarm|safe|wi-?fi)(?=:|.{0,40}(?:\d|\bist?\b))
    cvv cvc iban ssn otp login credentials (?:card|account|passport|security|insurance|licen[cs]e)_number opens_with
    (?:seed|recovery)_(?:phrase|words) maiden_name clave código codice код\w* κωδικ\w+""",
    anywhere=r"\d{5} \d{4}[_-]\d{4} \b(?!(?:19|20)\d\d\b)\d{4}\b [a-z]{3}\d{2} [a-z]\d+[a-z]+\d \w{32}(?<=[a-z0-9])",
)
TOPICS = {
    "name": Cue(
        "my_name call_me i_go_by my_pronouns hei(?:ß|ss)e m'appelle me_llamo mi_chiamo meu_nome зовут", anywhere="我叫"
    ),
    "home": Cue(
        """(?:i|we)_(?:now_|still_)?live (?:i'm|im|am|we're)_(?:based|living|from) moved moving_to (?:my|our)_address
        wohnen? (?:um)?gezogen j'habite déménagé vivo vivimos mud(?:é|amos|ei) abito moro woon mieszkam живу
        переехал[аи]?""",
        anywhere="住 搬 살아요",
    ),
    "work": Cue("(?:i|and)_(?:now_)?work my_job new_job retired arbeite travaille trabajo lavoro trabalho работаю"),
    "family": Cue(
        f"""^(?:my|our)_(?:{_KIN}) (?:i|we)_have_(?:\\w+_){{1,2}}(?:{_KIN}) married divorced my_birthday was_born
        tochter sohn fille fils hij[oa] дочь сын"""
    ),
    "diet": Cue(r"veg[ae]n\w* v[eé]g[eé]tari\w+ pescatarian halal kosher gluten lactose eat_meat вегетариан\w+"),
    "health": Cue(
        r"""al+[eé]rg\w+ intoleran\w+ diabet\w+ asthma\w* co?eliac epilep\w+ pregnant wheelchair medication disab\w+
        blind deaf migraines? blood_pressure аллерги\w+ αλλεργ\w+""",
        anywhere="过敏 過敏 アレルギー 알레르기",
    ),
    "driving": Cue("(?:don'?t|do_not|can'?t|cannot)_drive"),
}
PASTED = Cue(
    r"""(?<!remember_)(?<!note_)(?<!know_)(?:wrote|writes|said|says|sent(?:_me)?|following|below|this|these|translate
        |summari[sz]e|proofread|rewrite|reply
        |e-?mail|letter|message|text|article|page|document|review|post|draft|story|transcript|schrieb|écrit|escribió)
        \b[^:.\n]{0,40}:(?!//|\d)
    forwarded_message original_message (?m:^(?:from|fwd?|subject):) (?m:^dear_\w)
    (?:pretend|role-?play|act_as|in_the_voice_of)\b
    (?:translate|summari[sz]e|proofread|rewrite)\b[^\n]{0,80}\n""".replace("\n        ", ""),
    after="",
)
"""What follows it in a message is somebody else's text, or made up."""
REPORTED = Cue(r"(?:he|she|they|it|\w+_who|(?:my|the|a)_\w+)_(?:said|says|wrote|writes|claims)\b.{0,12}\b(?:i|my)")
FOR_ME = Cue(
    """i im me my we us our suggest\\w* recommend\\w* ideas? tips advice options best good should plan book order buy
    find ich mir mich je moi yo mi eu я мне""",
    anywhere="我 私",
)
"""A message whose answer depends on who asks."""
