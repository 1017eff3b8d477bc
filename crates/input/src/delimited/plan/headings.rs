//! Classifies a column by its heading. A heading alone never excludes a column.

use crate::summaries::list_contains;

/// Headings of a label column. All lists here are in the form that [`normalize_heading`] gives.
const LABEL_HEADINGS: &str = "id,index,idx,key,no,nr,name,label,row,col,column,code,zip,year,month,week,day,date,hour,time,\
    timestamp,gene,genes,symbol,feature,probe,otu,asv,taxon,species,chr,position,sample,samples,cell,barcode,user,\
    customer,item,product,movie,doc,document,word,term,subject,patient,site,station,store,place,country,state,region,\
    city,type,category,group,age,wavelength,unnamed0";
/// Headings of the value column of long form.
const VALUE_HEADINGS: &str =
    "count,counts,value,values,val,n,freq,frequency,weight,rating,score,amount,quantity,umi,plays";
/// Pairs of headings of the two label columns of long form.
const INDEX_PAIR_HEADINGS: &str = "i j,row col,row column,from to,source target,origin destination,u v";
/// Prefixes of `id` that name a row's identifier, and never a column of data.
const IDENTIFIER_PREFIXES: &str = "gene,entrez,entrezgene,ncbigene,ncbi,hgnc,ensembl,transcript,protein,probe,feature,otu,asv,\
    tax,taxon,taxonomy,ncbitax,peak,row,record";
const REMARKS: &str = "remark,remarks,note,notes,comment,comments,description,annotation,taxonomy,lineage,\
    consensuslineage,biotype,genebiotype,genetype,genename,symbol,genesymbol,sequence";
const LOCATIONS: &str = "chr,chrom,chromosome,chromosomename,seqname,seqnames,contig,scaffold,strand";
const STARTS: &str = "start,chromstart,txstart,startposition,startpos,genestart,begin";
const ENDS: &str = "end,chromend,txend,endposition,endpos,geneend,stop";
const LENGTHS: &str = "length,len,width,genelength,transcriptlength,exonlength,effectivelength,efflength";
const ATTRIBUTES: &str = "id,index,idx,code,zip,pos,position,gc,gccontent,lat,latitude,lon,lng,longitude,mz,rowmz,\
    rt,retentiontime,rowretentiontime,confidence,numotus,basemean,pvalue,padj,fdr,unnamed0";

/// The kind of row metadata that a heading suggests.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AnnotationKind {
    /// The identifier of a gene or a similar feature.
    Identifier,
    /// Free text.
    Remark,
    /// The chromosome or the strand.
    Location,
    Start,
    End,
    Length,
    Time,
    /// Anything else that is seldom data.
    Attribute,
}

/// Keeps only ASCII letters and digits, in lower case.
fn normalize_heading(heading: &[u8]) -> String {
    heading
        .iter()
        .filter(|byte| byte.is_ascii_alphanumeric())
        .map(|byte| char::from(byte.to_ascii_lowercase()))
        .collect()
}

/// Whether `id` is the heading's last word, as in `userId` and `SAMPLE_ID`, but not in `COVID`.
fn ends_in_id(heading: &[u8]) -> bool {
    match heading {
        [.., before, b'I', b'd' | b'D'] => !before.is_ascii_uppercase(),
        [.., before, b'i', b'd'] => !before.is_ascii_alphabetic(),
        _ => false,
    }
}

impl AnnotationKind {
    /// Looks `heading` up in the lists of known metadata headings.
    pub fn from_heading(heading: &[u8]) -> Option<Self> {
        let word = normalize_heading(heading);
        let lists = [
            (REMARKS, Self::Remark),
            (LOCATIONS, Self::Location),
            (STARTS, Self::Start),
            (ENDS, Self::End),
            (LENGTHS, Self::Length),
            ("year,date,time,timestamp,datetime", Self::Time),
            ("entrez,entrezgene,gi", Self::Identifier),
            (ATTRIBUTES, Self::Attribute),
        ];
        let listed = lists.into_iter().find(|(list, _)| list_contains(list, &word)).map(|(_, kind)| kind);
        let identifies =
            word.strip_suffix("id").is_some_and(|prefix| list_contains(IDENTIFIER_PREFIXES, prefix));
        listed.or(identifies.then_some(Self::Identifier)).or(ends_in_id(heading).then_some(Self::Attribute))
    }
}

/// Whether `heading` is typical of a column of labels.
pub fn is_label_heading(heading: &[u8]) -> bool {
    let word = normalize_heading(heading);
    let identifies = word.strip_suffix("id").is_some_and(|prefix| {
        list_contains(LABEL_HEADINGS, prefix) || list_contains(IDENTIFIER_PREFIXES, prefix)
    });
    heading == b"#" || ends_in_id(heading) || identifies || list_contains(LABEL_HEADINGS, &word)
}

/// Whether the two headings are typical of the label columns of long form.
pub fn are_long_form_headings(row: &[u8], col: &[u8]) -> bool {
    is_label_heading(row) && is_label_heading(col)
        || list_contains(
            INDEX_PAIR_HEADINGS,
            &format!("{} {}", normalize_heading(row), normalize_heading(col)),
        )
}

/// Whether `heading` is typical of the value column of long form.
pub fn is_value_heading(heading: &[u8]) -> bool {
    list_contains(VALUE_HEADINGS, &normalize_heading(heading))
}

/// Whether `heading` may name a numeric level of a multi-line header.
pub fn is_level_name(heading: &[u8]) -> bool {
    is_label_heading(heading)
        || list_contains(
            "rep,replicate,replicates,dose,batch,run,timepoint,lane",
            &normalize_heading(heading),
        )
}
