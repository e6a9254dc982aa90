"""The sources' types under plain names, with other ways in which a user might name or describe each.

The wordings are model-written. A line is `source label | name | other names | description`.
"""

from typing import NamedTuple


class SourceType(NamedTuple):
    name: str
    other_names: list[str]
    description: str


def _table(lines: str) -> dict[str, SourceType]:
    rows = ([cell.strip() for cell in line.split("|")] for line in lines.strip().splitlines())
    return {label: SourceType(name, others.split(", "), description) for label, name, others, description in rows}


FEW_NERD = _table("""
art-broadcastprogram | broadcast programme | TV show, series, radio show | a television or radio programme
art-film | film | movie, motion picture | the title of a film
art-music | musical work | music, recording, composition, track | the title of a piece of music
art-other | artwork | sculpture, work of art | a statue or another work of art
art-painting | painting | picture, canvas, portrait | the title of a painting
art-writtenart | written work | publication, title, novel, literature | the title of a book, play or other text
building-airport | airport | airfield, air base | a place where aircraft land
building-hospital | hospital | clinic, medical centre | a place where patients are treated
building-hotel | hotel | inn, resort, accommodation | a place to stay overnight
building-library | library | archive | a building that holds books
building-other | building | facility, venue, landmark, structure | a named building or structure
building-restaurant | eatery | cafe, diner, bar | a business that serves meals
building-sportsfacility | sports facility | stadium, arena, ground | a place where sport is played
building-theater | theatre | opera house, concert hall, cinema | a building for performances
event-attack/battle/war/militaryconflict | war | battle, conflict, attack, military operation | an armed conflict
event-disaster | disaster | storm, accident, catastrophe | an earthquake, hurricane or similar event
event-election | election | vote, referendum, ballot | a public vote
event-other | occasion | festival, happening, gathering | a named festival, meeting or other event
event-protest | protest | strike, uprising, demonstration | a public protest or revolt
event-sportsevent | sports event | tournament, championship, competition | a sporting contest
location-GPE | settlement or state | GPE, city, country, town, state | a country, region or city
location-bodiesofwater | body of water | river, lake, sea | a river, lake or sea
location-island | island | isle, archipelago | land surrounded by water
location-mountain | mountain | peak, hill, mountain range | a mountain or range
location-other | area | region, site, zone | a named area or site
location-park | park | garden, nature reserve | a park or protected area
location-road/railway/highway/transit | road | street, highway, railway line, route | a road or railway
organization-company | company | business, firm, brand, vendor, employer | a commercial business
organization-education | school | university, college, institute | a place of education
organization-government/governmentagency | government agency | ministry, authority, court | a public body
organization-media/newspaper | media outlet | newspaper, broadcaster, periodical | a newspaper or channel
organization-other | association | society, institution, body | a society, union or similar body
organization-politicalparty | political party | party, coalition | a party that stands in elections
organization-religion | religion | church, denomination, faith | a religion or religious body
organization-showorganization | musical group | band, orchestra, ensemble | a group of performers
organization-sportsleague | sports league | league, division | a league in which teams compete
organization-sportsteam | sports team | team, club, side | a team that plays a sport
other-astronomything | celestial body | planet, star, galaxy | an object in space
other-award | award | prize, honour, medal | a prize or distinction
other-biologything | biomolecule | protein, gene, cell component | a gene, protein or part of a cell
other-chemicalthing | chemical | compound, substance, material | a chemical substance
other-currency | currency | money, monetary unit | a unit of money
other-disease | disease | illness, disorder, diagnosis, condition | a medical condition
other-educationaldegree | degree | qualification, diploma | an academic qualification
other-god | deity | god, mythological figure | a god or spirit
other-language | language | dialect, tongue | a language that people speak
other-law | law | act, statute, treaty, regulation | a law or treaty
other-livingthing | living thing | species, animal, plant, organism | an animal or plant
other-medical | treatment | therapy, medicine, medical field | a drug, procedure or branch of medicine
person-actor | actor | actress, cast member, film star | a person who acts
person-artist/author | artist or author | artist, author, musician, writer, singer | a person who makes art
person-athlete | athlete | player, sportsperson, footballer | a person who plays a sport
person-director | director | filmmaker | a person who directs films
person-other | individual | name, character, people | the name of some person
person-politician | politician | leader, statesman, ruler, candidate | a person in politics
person-scholar | scholar | academic, professor, scientist | a person who does research
person-soldier | soldier | officer, commander, general | a person in the armed forces
product-airplane | aircraft | aeroplane, helicopter, spacecraft | a type of flying machine
product-car | car | automobile, car model, vehicle | a make or model of car
product-food | food | meal, ingredient, snack | something to eat
product-game | game | video game, board game | the title of a game
product-other | device | gadget, equipment, model, item | a manufactured product
product-ship | ship | vessel, boat, submarine | the name of a ship
product-software | software | program, app, operating system, tool | a computer program
product-train | train | locomotive, railcar | a type of train
product-weapon | weapon | gun, missile, firearm | a type of weapon
""")

# Users' types are often broad, so a share of Few-NERD is also seen at its coarse level.
FEW_NERD_COARSE = _table("""
art | creative work | work, work of art, title | the title of a book, film or piece of music
building | facility | building, FAC, venue | a building or other structure
event | event | happening, occasion | something that took place
location | location | LOC, place, geography | the name of a place
organization | organisation | organization, ORG, group | a company, institution or other group
person | person | PER, people, name, human | the name of a person
product | product | PROD, item, goods | something that is made and sold
""")

MULTICONER = _table("""
AerospaceManufacturer | aircraft maker | aerospace company | a company that builds aircraft
AnatomicalStructure | body part | anatomy, organ, tissue | a part of the body
ArtWork | artwork | sculpture, painting | a painting or statue
Artist | artist | performer, musician, author, actor | a person who makes or performs art
Athlete | athlete | player, sportsperson | a person who plays a sport
CarManufacturer | car maker | make, automaker | a company that builds cars
Cleric | cleric | priest, religious leader | a person with a religious office
Clothing | clothing | garment, apparel, accessory | something to wear
Disease | disease | illness, disorder, condition | a medical condition
Drink | drink | beverage | something to drink
Facility | facility | building, venue | a building or other structure
Food | food | meal, ingredient, recipe | something that can be eaten
HumanSettlement | settlement or state | city, town, country, place | a city, region or country
MedicalProcedure | medical procedure | surgery, test, therapy | something done to treat or examine a patient
Medication/Vaccine | medication | drug, medicine, vaccine | a substance given to a patient
MusicalGRP | musical group | band, ensemble | a group of musicians
MusicalWork | musical work | song, album, track | the title of a piece of music
ORG | association | institution, agency, organization | a public body or institution
OtherLOC | area | region, site | a named area or site
OtherPER | individual | name, people | the name of some person
OtherPROD | device | product, equipment, item, part | a manufactured product
Politician | politician | leader, ruler | a person in politics
PrivateCorp | company | business, firm | a commercial business
PublicCorp | company | corporation, brand, manufacturer | a commercial business
Scientist | scholar | scientist, academic, inventor | a person who does research
Software | software | program, app, video game, website | a computer program
SportsGRP | sports team | team, club | a team that plays a sport
SportsManager | coach | manager, trainer | a person who leads a sports team
Station | station | stop, terminal | a place where trains stop
Symptom | symptom | sign, complaint, side effect | something that a patient feels
Vehicle | vehicle | car, aircraft, ship | a means of transport
VisualWork | film | movie, TV show, series | the title of a film or programme
WrittenWork | written work | book, publication, newspaper | the title of a book or periodical
""")

WNUT = _table("""
corporation | company | corporation, brand | a commercial business
creative-work | creative work | title, work | the title of a song, film or book
group | group | team, band | a band, team or other group of people
location | location | LOC, place | the name of a place
person | person | PER, name | the name of a person
product | product | PROD, item | something that is made and sold
""")

WIKIGOLD = _table("""
LOC | location | LOC, place | the name of a place
MISC | miscellaneous | MISC, other | a nationality, event, work or other name
ORG | organisation | ORG, organization | a company, institution or other group
PER | person | PER, name | the name of a person
""")
